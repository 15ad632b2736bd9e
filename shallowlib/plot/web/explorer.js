// Draws what explorer.py computed. It runs once, when the explorer's last element (`this`) has loaded.
// Python decides the clusters and how many elements are noise or negative; no threshold is applied here.
const root = this.parentElement;
const data = JSON.parse(root.dataset.explorer);
const { names, colours } = data;
const classes = names.length;
const KINDS = ["cluster", "noise", "negative", "near zero"];
const [CLUSTER, NOISE, NEGATIVE, QUIET] = KINDS.keys();

const one = (selector) => root.querySelector(selector);
const all = (selector) => [...root.querySelectorAll(selector)];
const css = (rgb) => `rgb(${rgb})`;
const make = (tag, ...children) => {
  const element = document.createElement(tag);
  element.append(...children); // a string stays text
  return element;
};

one(".sl-view").innerHTML = data.layout;
const sliders = all(".sl-control input"); // none in a widget, whose page holds one filter at one threshold
const canvases = all("canvas");
const filterAt = () => data.filters[sliders[0]?.value ?? 0];
const thresholdAt = () => sliders[1]?.value ?? 0;

let filter, values, ranked; // the filter shown, its matrix row by row, and its cells from least to greatest
let kinds, orders; // what each cell is, and the labels along each canvas
let pointed = null; // [label shown, output]

function numbers({ bytes, content }) {
  const { buffer } = Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0));
  if (bytes === 4) return new Float32Array(buffer);
  return Float32Array.from(new Uint16Array(buffer), (half) => {
    const [sign, exponent, fraction] = [half >> 15 ? -1 : 1, (half >> 10) & 31, (half & 1023) / 1024];
    return sign * (exponent ? 2 ** (exponent - 15) * (1 + fraction) : 2 ** -14 * fraction);
  });
}

function multiply({ means, weight, scale }) {
  const [left, right] = [numbers(means), numbers(weight)];
  const positions = left.length / classes;
  return new Float64Array(classes * classes).map((_, cell) => {
    const [row, column] = [Math.floor(cell / classes) * positions, (cell % classes) * positions];
    let sum = 0;
    for (let position = 0; position < positions; position++) sum += left[row + position] * right[column + position];
    return sum * scale;
  });
}

// Noise is the greatest cells outside the clusters, and the negative elements are the least.
function kindsOf(clusters, noise, negatives) {
  const found = new Uint8Array(classes * classes).fill(QUIET);
  for (const cluster of clusters) for (const i of cluster) for (const j of cluster) found[i * classes + j] = CLUSTER;
  const outside = ranked.filter((cell) => found[cell] !== CLUSTER);
  for (const cell of outside.subarray(outside.length - noise)) found[cell] = NOISE;
  for (const cell of outside.subarray(0, negatives)) found[cell] = NEGATIVE;
  return found;
}

function paint(canvas, order, colourOf) {
  canvas.width = canvas.height = order.length;
  const picture = new ImageData(order.length, order.length);
  picture.data.fill(255);
  order.forEach((i, y) => order.forEach((j, x) => picture.data.set(colourOf(i * classes + j), 4 * (y * order.length + x))));
  canvas.getContext("2d").putImageData(picture, 0, 0);
}

function draw() {
  if (filter !== filterAt()) {
    filter = filterAt();
    values = multiply(filter);
    ranked = Uint32Array.from(values.keys()).sort((a, b) => values[a] - values[b]);
    showImages();
  }
  const [clusters, noise, negatives] = filter.found[thresholdAt()];
  const [labels, members] = [[...names.keys()], clusters.flat()];
  const permuted = [...new Set([...members, ...labels])];
  const corner = permuted.slice(0, Math.max(members.length + 1, 6));
  kinds = kindsOf(clusters, noise, negatives);
  orders = [labels, { labels, permuted, corner }[one("select").value]];

  const shade = (value) => Math.round(((Math.max(value, -1) + 1) / 2) * (colours.fields.length - 1));
  paint(canvases[0], orders[0], (cell) => colours.fields[shade(values[cell])]);
  paint(canvases[1], orders[1], (cell) => colours.kinds[kinds[cell]]);
  all(".sl-counts b").forEach((count, kind) => (count.textContent = [clusters.length, noise, negatives][kind]));
  one(".sl-clusters").replaceChildren(...clusters.map((cluster) => make("li", cluster.map((label) => names[label]).join(", "))));
  one(".sl-none").hidden = clusters.length > 0;
  one(".sl-none").textContent = filter.scale ? "None at this threshold." : "This filter is dead: none of its fields is positive.";
  point(pointed);
  search();
}

function showImages() {
  one(".sl-images").hidden = !filter.images;
  if (!filter.images) return;
  one(".sl-images img").src = `data:image/webp;base64,${filter.images.strip}`;
  one(".sl-captions").replaceChildren(...filter.images.labels.map((label) => make("span", names[label].replaceAll("_", " "))));
  one(".sl-credit").textContent = data.credit;
}

// Mark a cell in both pictures, and name it.
function point(cell) {
  pointed = cell;
  all(".sl-matrix i").forEach((mark, panel) => {
    const [y, x] = (cell ?? [-1, -1]).map((label) => orders[panel].indexOf(label));
    const share = (cells) => `${(100 * cells) / orders[panel].length}%`;
    mark.hidden = x < 0 || y < 0;
    Object.assign(mark.style, { top: share(y), left: share(x), width: share(1), height: share(1) });
  });
  if (!cell) {
    one(".sl-cell").textContent = "A row is a label shown, and a column an output. Point at a cell, or use the arrow keys.";
    return;
  }
  const [label, output] = cell.map((index) => make("b", names[index]));
  const at = cell[0] * classes + cell[1];
  const value = make("b", values[at].toFixed(3).replace("-", "−"));
  one(".sl-cell").replaceChildren("Images of ", label, " give the output ", output, " a field of ", value, ` (${KINDS[kinds[at]]}).`);
}

// A whole name finds that class alone, so that "cup" is no porcupine; a part of one finds the first ten.
function search() {
  if (!one(".sl-search")) return;
  const simple = (text) => text.toLowerCase().replaceAll("_", " ").trim();
  const query = simple(one(".sl-search input").value);
  const partly = [...names.keys()].filter((label) => query && simple(names[label]).includes(query));
  const wholly = partly.filter((label) => simple(names[label]) === query);
  const rows = (wholly.length ? wholly : partly.slice(0, 10)).map(filtersThatServe);
  const focused = all(".sl-found button").indexOf(document.activeElement);
  one(".sl-found").replaceChildren(...(query && !rows.length ? ["No class has that name."] : rows));
  all(".sl-found button")[focused]?.focus();
}

function filtersThatServe(label) {
  const buttons = data.filters.flatMap((other, position) => {
    if (!other.found[thresholdAt()][0].flat().includes(label)) return [];
    const button = make("button", String(other.index));
    button.setAttribute("aria-label", `filter ${other.index}`);
    button.setAttribute("aria-pressed", other === filter);
    button.onclick = () => {
      sliders[0].value = position;
      sliders[0].dispatchEvent(new Event("input"));
    };
    return [button];
  });
  const count = buttons.length === 1 ? "1 filter has " : `${buttons.length} filters have `;
  return make("div", make("div", count, make("b", names[label]), " in a cluster"), ...buttons);
}

canvases.forEach((canvas, panel) => {
  const pointAt = (...places) =>
    point(places.map((place) => orders[panel][Math.max(0, Math.min(Math.floor(place), orders[panel].length - 1))]));
  canvas.onpointerdown = canvas.onpointermove = ({ clientX, clientY }) => {
    const { top, left, width } = canvas.getBoundingClientRect();
    pointAt(((clientY - top) / width) * canvas.width, ((clientX - left) / width) * canvas.width);
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    event.stopPropagation(); // the book turns its pages on these keys, and Jupyter changes cell
    pointAt(...step.map((by, axis) => (pointed ? orders[panel].indexOf(pointed[axis]) + by : 0)));
  };
});
for (const input of [...sliders, one("select")]) input.addEventListener("input", draw);
one(".sl-search input")?.addEventListener("input", search);
one(".sl-scale").style.background = `linear-gradient(to right, ${colours.fields.map(css)})`;
all(".sl-counts i").forEach((swatch, kind) => (swatch.style.background = css(colours.kinds[kind])));
draw();
