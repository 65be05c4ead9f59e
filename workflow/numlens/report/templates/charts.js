// Charts that are drawn from the embedded tables, as each experiment's `Chart` describes them.
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#8C7A00"];
const NARROW = matchMedia("(max-width: 40rem)"), CELL_PIXELS = 36;

// Plotly reads tags and entities in any text that it is given.
function plain(text) {
  return String(text ?? "").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function distinct(values) {
  return [...new Set(values)];
}

function hoverText(table, row, columns) {
  const given = distinct([...columns, "warning"]).filter((column) => (row[column] ?? "") !== "");
  const line = (column) => `${header(table, column)}: ${rounded(words(table, column, row[column]), 2)}`;
  return given.map((column) => plain(line(column))).join("<br>");
}

function colourBar(table, column) {
  return { title: { text: plain(header(table, column)), side: "right" }, thickness: 12 };
}

const TRACES = {
  lines(table, rows, chart) {
    const ys = [chart.y].flat(), several = ys.length > 1;
    const groups = chart.hue ? distinct(rows.map((row) => row[chart.hue])) : [null];
    // As in the saved figure, a colour goes by the whole table, whatever the menus leave of it.
    const everyGroup = distinct(table.records.map((row) => row[chart.hue]));
    return ys.flatMap((y) => groups.map((group) => [y, group])).flatMap(([y, group]) => {
      const place = chart.hue ? everyGroup.indexOf(group) : DATA.measureColours[y] ?? ys.indexOf(y);
      const curve = rows.filter((row) => !chart.hue || row[chart.hue] === group)
        .sort((a, b) => a[chart.x] - b[chart.x]);
      const [low, high] = ["low", "high"].map((end) => (several ? `${y}_${end}` : end));
      const colour = COLOURS[place % COLOURS.length];
      const name = plain(chart.hue ? words(table, chart.hue, group) : header(table, y));
      // A band breaks where there is no estimate.
      const stretches = [[]];
      for (const row of curve) {
        if (typeof row[low] === "number") stretches.at(-1).push(row);
        else stretches.push([]);
      }
      const outline = (out, back) => stretches.filter((rows) => rows.length)
        .flatMap((rows) => [...rows.map((row) => row[out]), ...rows.map((row) => row[back]).reverse(), null]);
      const band = {
        x: outline(chart.x, chart.x), y: outline(low, high),
        fill: "toself", fillcolor: `${colour}26`, mode: "none", hoverinfo: "skip", showlegend: false,
      };
      const line = {
        x: curve.map((row) => row[chart.x]), y: curve.map((row) => row[y]), name,
        hovertext: curve.map((row) => hoverText(table, row, [chart.hue, chart.x, y, low, high, ...chart.hover])),
        mode: "lines+markers", line: { color: colour }, hoverinfo: "text", showlegend: true,
      };
      return [band, line].map((trace) => ({ ...trace, legendgroup: name }));
    });
  },
  points(table, rows, chart) {
    const colorbar = colourBar(table, chart.hue);
    return [{
      x: rows.map((row) => row[chart.x]), y: rows.map((row) => row[chart.y]), mode: "markers",
      marker: { color: rows.map((row) => row[chart.hue]), colorscale: "Viridis", colorbar },
      hovertext: rows.map((row) => hoverText(table, row, chart.hover)), hoverinfo: "text",
    }];
  },
  heatmap(table, rows, chart, isNarrow) {
    const names = distinct(rows.flatMap((row) => [row[chart.y], row[chart.x]]));
    const grid = (read) => names.map((y) => names.map((x) => {
      const row = rows.find((cell) => cell[chart.x] === x && cell[chart.y] === y);
      return row ? read(row) : null;
    }));
    const labels = names.map((name) => plain(words(table, chart.x, name)));
    return [{
      type: "heatmap", x: labels, y: labels, z: grid((row) => row[chart.hue]), zmin: -1, zmax: 1,
      colorscale: [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]],
      colorbar: colourBar(table, chart.hue), showscale: !isNarrow, xgap: 1, ygap: 1,
      text: grid((row) => row[chart.hue]?.toFixed(2).replace("-0.00", "0.00") ?? "").map((line) => line.map((cell) => cell ?? "")),
      texttemplate: "%{text}", textfont: { size: isNarrow ? 11 : 13 }, hoverinfo: "text", hoverongaps: false,
      hovertext: grid((row) => hoverText(table, row, [chart.y, chart.x, chart.hue, ...chart.hover])),
    }];
  },
};

function spansMagnitudes(values) {
  const sizes = values.filter((value) => value > 0).sort((a, b) => a - b);
  return sizes.length === values.length && sizes.at(-1) > 1000 * sizes[0];
}

function hasValue(chart, row) {
  return (chart.kind === "heatmap" ? [chart.hue] : [chart.y].flat()).some((column) => row[column] !== null);
}

// Builds a chart's menus in `holder`, and returns the function that draws it.
function makeChart(holder) {
  const chart = JSON.parse(holder.dataset.chart), bar = element("div", holder, { className: "menus" });
  const plot = element("div", element("div", holder, { className: "scroll" }), { className: "plot" });
  const table = DATA.tables[holder.dataset.of];
  const menus = Object.entries(chart.choose).map(([title, columns]) => {
    const menu = element("select", element("label", bar, { textContent: `${title} ` }), { name: title });
    menu.onchange = draw;
    return { menu, columns };
  });

  function draw() {
    let rows = records(holder.dataset.of);
    for (const { menu, columns } of menus) {
      const key = (row) => columns.map((column) => words(table, column, row[column])).join(" → ");
      const options = distinct(rows.filter((row) => hasValue(chart, row)).map(key)), before = menu.value;
      // The first layers know little, so a menu of layers starts in the middle.
      const first = options[columns[0] === "layer" ? options.length >> 1 : 0];
      menu.replaceChildren(...options.map((option) => new Option(option, option)));
      menu.value = options.includes(before) ? before : first;
      rows = rows.filter((row) => key(row) === menu.value);
    }
    const isMap = chart.kind === "heatmap", isNarrow = NARROW.matches;
    const traces = TRACES[chart.kind](table, rows, chart, isNarrow);
    const axis = (columns) => ({
      title: { text: plain([columns].flat().map((column) => header(table, column)).join(", ")), standoff: 8 },
      ...(chart.kind === "points" && spansMagnitudes(rows.map((row) => row[chart.x])) && { type: "log" }),
      automargin: true, ...(isMap && { type: "category", showgrid: false, dtick: 1 }),
    });
    const sample = table.rows.length < table.total ? ", a sample of the rows" : "";
    const model = plain(modelMenu.selectedOptions[0].text) + sample;
    // Without its colour bar, a heatmap says in its title what the cells hold.
    const title = isMap && isNarrow ? `${model}<br>${plain(header(table, chart.hue))}` : model;
    // A cell is never narrower than its number. A wider map scrolls.
    const side = isMap ? traces[0].x.length : 0;
    plot.style.minWidth = `${side * CELL_PIXELS + 100}px`;
    Plotly.react(plot, traces, {
      title: { text: rows.length ? title : "Nothing was measured", font: { size: 13 } },
      height: isMap ? Math.max(300, side * CELL_PIXELS + 180) : 400,
      margin: { l: 50, r: 10, t: isNarrow ? 52 : 36, b: 40 },
      font: { family: "system-ui, sans-serif", size: isNarrow ? 11 : 12 },
      xaxis: { ...axis(chart.x), ...(isMap && isNarrow && { tickangle: -90 }) },
      yaxis: { ...axis(chart.y), ...(isMap && { autorange: "reversed" }) },
      legend: { orientation: "h", yref: "container", y: 0, yanchor: "bottom" },
      hovermode: "closest", dragmode: false,
    }, { responsive: true, displayModeBar: false });
  }
  return draw;
}
