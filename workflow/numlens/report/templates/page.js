// Wires the page's controls. The saved figures stand until the charts are ready.
const all = (selector) => [...document.querySelectorAll(selector)];
const refreshers = [];

function keepCurrent(refresh) {
  refreshers.push(refresh);
  refresh();
}

modelMenu.onchange = () => refreshers.forEach((refresh) => refresh());
// After Back, a browser may restore the menu without a change event.
addEventListener("pageshow", () => setTimeout(modelMenu.onchange));
keepCurrent(() => {
  for (const part of all("[data-model]")) part.classList.toggle("other-model", part.dataset.model !== modelMenu.value);
});
for (const holder of all("[data-table]")) {
  const fold = holder.closest("details"), build = () => keepCurrent(makeTable(holder));
  if (fold) fold.addEventListener("toggle", build, { once: true });
  else build();
}
all("[data-warnings]").forEach(listWarnings);
for (const button of all("[data-save]")) button.onclick = () => saveTable(button.dataset.save);

function copies(button, text) {
  button.onclick = async () => {
    await navigator.clipboard.writeText(await text());
    button.textContent = "Copied";
  };
}

copies(document.getElementById("copy"), () => document.getElementById("methods-text").innerText);
copies(document.getElementById("copy-latex"), () => unpacked(DATA.files["methods.tex"].zipped).text());
for (const card of all(".card")) {
  const lines = [...card.querySelectorAll("[data-line]")];
  copies(card.querySelector("button"), () => lines.map((line) => line.dataset.line + line.textContent).join("\n"));
}
for (const figure of all(".still img")) figure.onclick = () => figure.classList.toggle("enlarged");

(async () => {
  const plotly = document.getElementById("plotly").textContent;
  if (plotly) element("script", document.head, { textContent: await unpacked(plotly).text() });
  for (const holder of all(".chart")) {
    const chart = JSON.parse(holder.dataset.chart);
    if (!records(holder.dataset.of, true).some((row) => hasValue(chart, row))) holder.remove();
  }
  for (const draw of all(".chart").map(makeChart)) {
    keepCurrent(draw);
    NARROW.addEventListener("change", draw);
  }
  for (const figure of all("figure:has(.chart)")) {
    const label = Object.assign(document.createElement("label"), { className: "note on-screen" });
    element("input", label, { type: "checkbox" }).onchange = () => figure.classList.toggle("both");
    label.append(" Show the saved figure");
    figure.querySelector(".still").before(label);
    figure.classList.add("live");
  }
  document.body.dataset.ready = "";
})();
