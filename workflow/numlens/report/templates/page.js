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
  for (const own of all("[data-model]")) own.classList.toggle("other-model", own.dataset.model !== modelMenu.value);
});
for (const holder of all("[data-table]")) {
  const fold = holder.closest("details"), build = () => keepCurrent(makeTable(holder));
  if (fold) fold.addEventListener("toggle", build, { once: true });
  else build();
}
all("[data-warnings]").forEach(listWarnings);

document.getElementById("copy").onclick = async (event) => {
  await navigator.clipboard.writeText(document.getElementById("methods-text").innerText);
  event.target.textContent = "Copied";
};

(async () => {
  const packed = Uint8Array.from(atob(document.getElementById("plotly").textContent), (c) => c.charCodeAt(0));
  const source = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  element("script", document.head, { textContent: await new Response(source).text() });
  for (const holder of all(".chart")) keepCurrent(makeChart(holder));
  for (const figure of all("figure:has(.chart)")) {
    const label = Object.assign(document.createElement("label"), { className: "note on-screen" });
    element("input", label, { type: "checkbox" }).onchange = () => figure.classList.toggle("both");
    label.append(" Show the figure for a paper");
    figure.querySelector(".still").before(label);
    figure.classList.add("live");
  }
  document.body.dataset.ready = "";
})();
