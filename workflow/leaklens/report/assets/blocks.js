// The page's packed data, and files to save. Text from the data only ever becomes a text node.

const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en");
const fraction = new Intl.NumberFormat("en", { maximumFractionDigits: 3 });

function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const packed = new Map(
  Array.from(document.querySelectorAll("[data-block]"), (node) => [node.dataset.block, node]),
);
const unpacked = new Map();

function unpack(name) {
  const text = atob(packed.get(name).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

function block(name) {
  if (!unpacked.has(name)) unpacked.set(name, unpack(name).json());
  return unpacked.get(name);
}

function save(name, content) {
  // With the mark, Excel reads the file as UTF-8.
  const file = new Blob(["\ufeff", content], { type: "text/csv" });
  const link = element("a", { href: URL.createObjectURL(file), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

// As storage/tables.py does: what a spreadsheet would run as a formula gets an apostrophe.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^(\s*[=+\-@]|[\t\r])/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

const csvText = (rows) => rows.map((row) => `${row.map(csvCell).join(",")}\n`).join("");

function offerDownloads() {
  document.addEventListener("click", async ({ target }) => {
    const name = target.dataset?.download;
    if (name) save(name.split("/").slice(1).join("-"), await unpack(name).blob());
  });
}
