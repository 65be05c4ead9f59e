// Tables that sort, filter and turn pages. Every value goes into the page as text, never as markup.
const DATA = JSON.parse(document.getElementById("tables").textContent);
const modelMenu = document.getElementById("model");
const ROWS_A_PAGE = 20, CARDS_A_PAGE = 10;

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

function header(table, column) {
  return table.headers[column] ?? column;
}

// Returns a key in the prose's words. Any other text, such as a name or a prompt, stays as it is.
function words(table, column, value) {
  const known = { ...table.words[column], ...DATA.labels[column] };
  if (Object.hasOwn(known, value)) return known[value];
  return DATA.keyColumns.includes(column) ? String(value ?? "").replaceAll("_", " ") : value ?? "";
}

// Returns the place of the first measured column. Those before it name the row.
function firstMeasured(table) {
  const isFractional = (_, place) => table.rows.some((row) => typeof row[place] === "number" && row[place] % 1);
  const fractional = table.columns.findIndex(isFractional);
  const interval = table.columns.indexOf("low") - 1;
  return interval > 0 && (fractional < 0 || interval < fractional) ? interval : Math.max(fractional, 0);
}

function rounded(value, places = 3) {
  if (typeof value !== "number") return value;
  return Number(Math.abs(value) >= 10 ** -places ? value.toFixed(places) : value.toPrecision(2));
}

function compare(a, b) {
  if (typeof a === "number" && typeof b === "number") return a - b;
  return String(a).localeCompare(String(b), undefined, { numeric: true });
}

// Builds the buttons under a table, and returns the function that picks a page's rows.
function makePager(holder, size, refill) {
  const bar = element("p", holder, { className: "note pager" });
  const [back, on] = ["Previous", "Next"].map((textContent) => element("button", bar, { textContent, className: "on-screen" }));
  const count = element("span", bar);
  back.onclick = () => refill(-1);
  on.onclick = () => refill(1);
  let page = 0;
  return (rows, step, remark) => {
    page = step ? page + step : 0;
    const first = page * size, shown = rows.slice(first, first + size);
    back.hidden = on.hidden = rows.length <= size;
    back.disabled = !page;
    on.disabled = first + size >= rows.length;
    count.textContent = (rows.length ? `Rows ${first + 1} to ${first + shown.length} of ${rows.length}.` : "No rows.") + remark;
    if (step && holder.getBoundingClientRect().top < 0) holder.scrollIntoView();
    return shown;
  };
}

// Builds a table in `holder`, and returns the function that fills it.
function makeTable(holder) {
  const name = holder.dataset.table, table = DATA.tables[name];
  const columns = [...table.columns];
  if (table.warnings.length) columns.splice(firstMeasured(table) + 1, 0, "warning");
  const shown = columns.filter((column) => column !== "model");
  const isMinor = (column) => table.card.length > 0 && !table.card.includes(column);
  const cellText = (row, column) => String(rounded(words(table, column, row[column]))).trim();

  const tools = element("div", holder, { className: "menus on-screen" });
  const filter = element("input", tools, { type: "search", placeholder: "Filter by words", ariaLabel: "Filter" });
  element("button", tools, { textContent: "Save as CSV", onclick: () => saveTable(name) });
  const grid = element("table", element("div", holder, { className: "scroll" }), { className: table.card.length ? "cards" : "" });
  const head = grid.createTHead().insertRow(), body = grid.createTBody();
  const pageOf = makePager(holder, table.card.length ? CARDS_A_PAGE : ROWS_A_PAGE, fill);
  let sortedBy = null, sign = 1;

  function matching() {
    const wanted = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const rows = records(name).filter((row) => {
      const text = wanted.length ? shown.map((column) => cellText(row, column)).join(" ").toLowerCase() : "";
      return wanted.every((word) => text.includes(word));
    });
    const key = table.sortedBy[sortedBy] ?? sortedBy, missing = (row) => row[key] === null;
    return key ? rows.sort((a, b) => missing(a) - missing(b) || sign * compare(a[key], b[key])) : rows;
  }

  function fill(step = 0) {
    const sample = table.rows.length < table.total
      ? ` This page holds a sample, ${table.rows.length} of the ${table.total} in tables/${name}.csv.` : "";
    body.replaceChildren();
    for (const row of pageOf(matching(), step, sample)) {
      const line = body.insertRow();
      for (const column of shown) {
        const cell = element("td", line, { textContent: cellText(row, column) });
        cell.dataset.label = header(table, column);
        cell.classList.toggle("number", typeof row[column] === "number");
        cell.classList.toggle("prose", cell.textContent.length > 40);
        cell.classList.toggle("warning", column === "warning" && row.warning !== "");
        cell.classList.toggle("minor", isMinor(column));
      }
    }
  }

  for (const column of shown) {
    const cell = element("th", head, { title: column, className: isMinor(column) ? "minor" : "" });
    element("button", cell, { textContent: header(table, column) }).onclick = () => {
      sign = sortedBy === column ? -sign : 1;
      sortedBy = column;
      for (const other of head.cells) other.removeAttribute("aria-sort");
      cell.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      fill();
    };
  }
  filter.oninput = () => fill();
  return () => fill();
}

// Lists a table's warnings under its figure, which shows every model.
function listWarnings(list) {
  const table = DATA.tables[list.dataset.warnings];
  const keys = table.columns.slice(0, firstMeasured(table))
    .filter((key) => key !== "model" || modelMenu.length > 1);
  for (const row of records(list.dataset.warnings, true).filter((record) => record.warning)) {
    const place = keys.map((key) => `${header(table, key)} ${words(table, key, row[key])}`).join(", ");
    element("li", list, { textContent: `For ${place}: ${row.warning}.` });
  }
}
