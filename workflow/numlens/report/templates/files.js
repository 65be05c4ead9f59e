// Unpacks what the page carries, and saves its files.
function unpacked(base64) {
  const zipped = Uint8Array.from(atob(base64), (c) => c.charCodeAt(0));
  return new Response(new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip")));
}

// Saves the study's own file, with every model, column and digit.
async function saveTable(table) {
  const { name, zipped } = DATA.files[table];
  const file = new Blob([await unpacked(zipped).arrayBuffer()]);
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}
