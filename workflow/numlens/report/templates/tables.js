// Tables that sort and filter. Every value goes into the page as text, never as markup.
const DATA = JSON.parse(document.getElementById("tables").textContent);
const modelMenu = document.getElementById("model");

function element(tag, parent, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

// Returns a table's rows as objects, by default only those of the chosen model.
function records(name, everyModel = false) {
  const table = DATA.tables[name];
  table.records ??= table.rows.map((row, index) => ({
    ...Object.fromEntries(table.columns.map((column, place) => [column, row[place]])),
    warning: table.warnings[index] ?? "",
  }));
  return table.records.filter((row) => everyModel || !("model" in row) || row.model === modelMenu.value);
}

function words(value) {
  return (Object.hasOwn(DATA.labels, value) && DATA.labels[value]) || String(value ?? "").replaceAll("_", " ");
}

// Returns the place of the first measured column. Those before it name the row.
function firstMeasured(table) {
  const fractional = (_, place) => table.rows.some((row) => typeof row[place] === "number" && row[place] % 1);
  const found = table.columns.findIndex(fractional);
  const interval = table.columns.indexOf("low") - 1;
  return interval > 0 && (found < 0 || interval < found) ? interval : Math.max(found, 0);
}

function rounded(value) {
  return typeof value === "number" && Math.abs(value) >= 0.001 ? Number(value.toFixed(3)) : value;
}

function compare(a, b) {
  return typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b));
}

// Builds a table in `holder`, and returns the function that fills it.
function makeTable(holder) {
  const name = holder.dataset.table, table = DATA.tables[name];
  const columns = [...table.columns];
  if (table.warnings.length) columns.splice(firstMeasured(table) + 1, 0, "warning");
  const shown = columns.filter((column) => column !== "model");
  const filter = element("input", holder, { type: "search", placeholder: "Filter by words", ariaLabel: "Filter" });
  const grid = element("table", element("div", holder, { className: "scroll" }));
  const head = grid.createTHead().insertRow(), body = grid.createTBody();
  const count = element("p", holder, { className: "note" });
  let sortedBy = null, sign = 1;

  function fill() {
    const wanted = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const rows = records(name).filter((row) => {
      const text = shown.map((column) => rounded(row[column]) ?? "").join(" ").toLowerCase();
      return wanted.every((word) => text.includes(word));
    });
    if (sortedBy) {
      const missing = (row) => row[sortedBy] === null;
      rows.sort((a, b) => missing(a) - missing(b) || sign * compare(a[sortedBy], b[sortedBy]));
    }
    body.replaceChildren();
    for (const row of rows.slice(0, DATA.shownRows)) {
      const line = body.insertRow();
      for (const column of shown) {
        const value = row[column] ?? "";
        const kind = typeof value === "number" ? "number" : String(value).length > 40 ? "prose" : "";
        const flag = column === "warning" && value ? " warning" : "";
        element("td", line, { textContent: rounded(value), className: kind + flag });
      }
    }
    const sample = table.rows.length < table.total
      ? ` This page holds a random ${table.rows.length} of the ${table.total} in tables/${name}.csv.` : "";
    count.textContent = `Showing ${body.rows.length} of ${rows.length} rows.${sample}`;
  }

  for (const column of shown) {
    const cell = element("th", head);
    element("button", cell, { textContent: column }).onclick = () => {
      sign = sortedBy === column ? -sign : 1;
      sortedBy = column;
      for (const other of head.cells) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      fill();
    };
  }
  filter.oninput = fill;
  return fill;
}

// Lists a table's warnings under its figure, which shows every model.
function listWarnings(list) {
  const table = DATA.tables[list.dataset.warnings];
  const keys = table.columns.slice(0, firstMeasured(table))
    .filter((key) => key !== "model" || modelMenu.length > 1);
  for (const row of records(list.dataset.warnings, true).filter((own) => own.warning)) {
    const place = keys.map((key) => `${key} ${key === "model" ? row[key] : words(row[key])}`).join(", ");
    element("li", list, { textContent: `For ${place}: ${row.warning}.` });
  }
}
