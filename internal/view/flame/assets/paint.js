// Where boxes go, how they look, and how they are described.

const rowHeight = 18;
const kinds = new Map([
  ["c2", ["C2", "#6fd06f"]], ["c1", ["C1", "#c3e077"]], ["interpreted", ["interpreted", "#cdf0c9"]], ["inlined", ["inlined", "#74d3d3"]],
  ["jni", ["native method", "#9dbcf5"]], ["stub", ["stub", "#cdb6ec"]], ["jvm", ["JVM", "#ebd566"]], ["native", ["native", "#f29a94"]],
  ["kernel", ["kernel", "#f5ad5c"]], ["marker", ["not known", "#b4b9c1"]],
  ["reason", ["reason", "#f7c9df"]], ["class", ["class", "#f7c9df"]], ["owner", ["owner", "#e3cdb5"]],
]);
const plain = ["other", "#d8dce2"];
const matchColour = "#f266e4";
const narrowColour = "#8883";
const unitSteps = {
  nanoseconds: [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]],
  bytes: [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]],
};

function spell(value, unit) {
  if (unit === "count") return `${value.toLocaleString("en")} sample${value === 1 ? "" : "s"}`;
  const [size, name] = unitSteps[unit].find(([step]) => value >= step || step === 1);
  return `${(value / size).toLocaleString("en", { maximumSignificantDigits: 3 })} ${name}`;
}

function percent(part, whole) {
  const share = whole ? 100 * part / whole : 0;
  return share > 0 && share < 0.01 ? "<0.01%" : `${+share.toFixed(share < 1 ? 2 : 1)}%`;
}

function shares(value, tree, unit) {
  return `${spell(value, unit)}, ${percent(value, tree.root.value)} of all`;
}

// describe returns lines of text about a box, its name first.
function describe(box, tree, zoom, unit) {
  const lines = [tree.title(box), `Total: ${shares(box.value, tree, unit)}`];
  if (zoom.parent && box.level > zoom.level) lines[1] += `, ${percent(box.value, zoom.value)} of the zoom`;
  if (!tree.isFrame(box)) return lines;
  const list = sums => sums.slice(0, 4).map(([key, value]) => `${key} ${percent(value, box.value)}`).join(", ");
  const own = tree.own(box);
  if (own.length) lines.push(`Own: ${shares(own.reduce((sum, [, value]) => sum + value, 0), tree, unit)}`);
  const places = own.filter(([place]) => place !== "?");
  const { file } = tree.stacks.frames[tree.frameAt(tree.order[box.from], box.level)];
  if (places.length) lines.push(`At: ${list(places)}`);
  else if (file) lines.push(`In: ${file}`);
  if (tree.kinds(box).length) lines.push(`Code: ${list(tree.kinds(box).map(([kind, value]) => [(kinds.get(kind) ?? plain)[0], value]))}`);
  return lines;
}

// arrange returns, for each level, the boxes that are wide enough to see, from left to right.
function arrange(tree, zoom, width) {
  const rows = [];
  for (let box = zoom; box; box = box.parent) rows[box.level] = [{ box, x: 0, width }];
  const scale = width / zoom.value;
  for (;;) {
    const row = rows.at(-1).flatMap(({ box }) => tree.children(box).filter(child => child.value * scale >= 0.5));
    if (!row.length) return rows;
    rows.push(row.map(box => ({ box, x: (box.left - zoom.left) * scale, width: box.value * scale })));
  }
}

// label fits a name into a width: without its package if need be, and then without its end.
function label(name, width, context) {
  const fits = text => text.length < width / 2 && context.measureText(text).width <= width;
  if (fits(name)) return name;
  const short = name.replace(/^([a-z_][a-z0-9_]*\.)+(?=[^.]+\.)/, "");
  if (fits(short)) return short;
  let length = Math.min(short.length, Math.floor(width / 5));
  while (length > 0 && !fits(short.slice(0, length) + "…")) length--;
  return length > 1 ? short.slice(0, length) + "…" : "";
}

// paint draws the rows that are scrolled into view.
function paint(canvas, { tree, rows, zoom, chosen, found }, { scrollTop, clientWidth, clientHeight }) {
  const ratio = devicePixelRatio;
  canvas.width = Math.round(clientWidth * ratio);
  canvas.height = Math.round(clientHeight * ratio);
  canvas.style.height = `${clientHeight}px`;
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  context.lineWidth = 2;
  context.strokeStyle = getComputedStyle(canvas).color;
  for (const row of rows.slice(Math.max(0, Math.floor(scrollTop / rowHeight) - 1), Math.ceil((scrollTop + clientHeight) / rowHeight))) {
    for (const { box, x, width } of row) {
      const y = box.level * rowHeight - scrollTop;
      // The children cover this, except for those that are too narrow to draw.
      const last = box.level >= zoom.level && tree.children(box).at(-1);
      context.fillStyle = narrowColour;
      if (last) context.fillRect(x, y + rowHeight, width * (last.left + last.value - box.left) / box.value - 1, rowHeight - 1);
      context.globalAlpha = box.level < zoom.level ? 0.6 : 1;
      context.fillStyle = found?.names[box.name] ? matchColour : (kinds.get(tree.kinds(box)[0]?.[0]) ?? plain)[1];
      context.fillRect(x, y, width > 3 ? width - 1 : width, rowHeight - 1);
      context.globalAlpha = 1;
      context.fillStyle = "#14171c";
      if (width > 24) context.fillText(label(tree.title(box), width - 8, context), x + 4, y + rowHeight / 2);
      if (box === chosen && box.parent) context.strokeRect(x + 1, y + 1, Math.max(1, width - 3), rowHeight - 3);
    }
  }
}
