// The stacks of a Graph, and the boxes that they merge into. A box finds its children
// only when it is first drawn, so the work follows what is on the screen.

class Stacks {
  constructor({ names = [], frames = [], threads = [], branches = [], stacks = [], slots = [] }) {
    Object.assign(this, { names, frames, threads, slots, all: stacks });
    this.use(stacks);
    this.nameOfFrame = Int32Array.from(frames, f => f.name);
    const nodes = branches.reduce((sum, branch) => sum + branch.length - 1, 0);
    // A node's fork is the node that its branch is called from.
    for (const column of ["frame", "caller", "depth", "fork"]) this[column] = new Int32Array(nodes);
    let node = 0;
    for (const branch of branches) {
      for (let i = 1; i < branch.length; i++, node++) {
        const caller = i === 1 ? branch[0] : node - 1;
        this.frame[node] = branch[i];
        this.caller[node] = caller;
        this.depth[node] = caller < 0 ? 0 : this.depth[caller] + 1;
        this.fork[node] = branch[0];
      }
    }
  }

  use(stacks) {
    this.count = stacks.length;
    this.thread = Int32Array.from(stacks, s => s[0]);
    this.leaf = Int32Array.from(stacks, s => s[1]);
    this.value = Float64Array.from(stacks, s => s[2]);
  }

  // useSlots leaves out the stacks before a slot of time, and those from a later one on.
  useSlots(first, end) {
    this.use(this.all.filter((_, i) => this.slots[i] >= first && this.slots[i] < end));
  }

  // methods sums, for each name, the stacks that end in it and those that have it. Recursion counts once.
  methods() {
    const sums = this.names.map(name => ({ name, own: 0, total: 0, counted: -1 }));
    for (let stack = 0; stack < this.count; stack++) {
      for (let node = this.leaf[stack]; node >= 0; node = this.caller[node]) {
        const sum = sums[this.nameOfFrame[this.frame[node]]];
        const isLeaf = node === this.leaf[stack];
        if (isLeaf) sum.own += this.value[stack];
        if (sum.counted === stack || (!isLeaf && this.frames[this.frame[node]].kind === "marker")) continue;
        sum.total += this.value[stack];
        sum.counted = stack;
      }
    }
    return sums.filter(sum => sum.total > 0);
  }

  // frameAt returns a stack's frame at a distance from its root, or from its leaf; -1 past the end.
  frameAt(stack, distance, fromLeaf) {
    const { depth, fork } = this;
    let node = this.leaf[stack];
    if (distance > depth[node]) return -1;
    const wanted = fromLeaf ? depth[node] - distance : distance;
    while (fork[node] >= 0 && depth[fork[node]] >= wanted) node = fork[node];
    return this.frame[node - (depth[node] - wanted)];
  }

  // search marks the names that hold the text or match it as an expression, and the nodes at or under those.
  search(text) {
    const lower = text.toLowerCase();
    let pattern = null;
    try {
      pattern = new RegExp(text, "i");
    } catch {
      // It is plain text, such as "[broken".
    }
    const names = Uint8Array.from(this.names, name => name.toLowerCase().includes(lower) || pattern?.test(name));
    const nodes = new Uint8Array(this.frame.length);
    for (let n = 0; n < nodes.length; n++) {
      nodes[n] = names[this.nameOfFrame[this.frame[n]]] || (this.caller[n] >= 0 && nodes[this.caller[n]]);
    }
    return { names, nodes };
  }
}

// A box is the stacks order[from..to), which agree in their names down to its level.
class Tree {
  constructor(stacks, { reverse, threads }) {
    Object.assign(this, { stacks, reverse });
    // The rows of JVMs and threads come before the frames.
    this.labelRows = stacks.count ? stacks.threads[0].length - (threads ? 0 : 1) : 0;
    this.order = Int32Array.from(stacks.leaf, (_, i) => i);
    this.spare = new Int32Array(stacks.count);
    this.keys = new Int32Array(stacks.count);
    this.root = { name: -1, level: 0, parent: null, from: 0, to: stacks.count, left: 0, value: stacks.value.reduce((a, b) => a + b, 0) };
  }

  title(box) {
    return box.parent ? this.stacks.names[box.name] : "all";
  }

  isFrame(box) {
    return box.level > this.labelRows;
  }

  frameAt(stack, level) {
    return this.stacks.frameAt(stack, level - this.labelRows - 1, this.reverse);
  }

  nameAt(stack, level) {
    const { stacks } = this;
    if (level <= this.labelRows) return stacks.threads[stacks.thread[stack]][level - 1];
    const frame = this.frameAt(stack, level);
    return frame < 0 ? -1 : stacks.nameOfFrame[frame];
  }

  // children sorts a box's stacks by their next name, and returns a box for each name.
  children(box) {
    if (box.children) return box.children;
    const { order, spare, keys, stacks } = this;
    const groups = new Map();
    let group = null;
    for (let i = box.from; i < box.to; i++) {
      const name = keys[i] = this.nameAt(order[i], box.level + 1);
      if (group?.name !== name) group = groups.get(name);
      if (!group) {
        group = { name, level: box.level + 1, parent: box, from: 0, to: 0, left: 0, value: 0 };
        groups.set(name, group);
      }
      group.to++;
      group.value += stacks.value[order[i]];
    }
    // Frames are in the order of their names, so that two profiles look alike. Elsewhere the widest is first.
    const byValue = this.reverse || box.level < this.labelRows;
    const children = [...groups.values()].filter(g => g.name >= 0);
    children.sort((a, b) => (byValue && b.value - a.value) || (stacks.names[a.name] < stacks.names[b.name] ? -1 : 1));
    let { from, left } = box;
    for (const g of groups.has(-1) ? [...children, groups.get(-1)] : children) {
      const size = g.to;
      Object.assign(g, { from, left, to: groups.size > 1 ? from : from + size });
      from += size;
      left += g.value;
    }
    if (groups.size > 1) {
      for (let i = box.from; i < box.to; i++) spare[groups.get(keys[i]).to++] = order[i];
      order.set(spare.subarray(box.from, box.to), box.from);
    }
    box.children = children;
    return children;
  }

  // sum adds the values of a box's stacks by a key of each, leaves out those with none, and puts the largest first.
  sum(box, keyOf) {
    const sums = new Map();
    let sum = null;
    for (let i = box.from; i < box.to; i++) {
      const key = keyOf(this.order[i]);
      if (!key) continue;
      if (sum?.[0] !== key) sum = sums.get(key) ?? sums.set(key, [key, 0]).get(key);
      sum[1] += this.stacks.value[this.order[i]];
    }
    return [...sums.values()].sort((a, b) => b[1] - a[1]);
  }

  kinds(box) {
    box.kinds ??= this.isFrame(box) ? this.sum(box, stack => this.stacks.frames[this.frameAt(stack, box.level)].kind) : [];
    return box.kinds;
  }

  // own sums, by file and line, the stacks in which the box's frame is the leaf.
  own(box) {
    const { stacks } = this;
    const distance = box.level - this.labelRows - 1;
    return this.sum(box, stack => {
      const leaf = stacks.leaf[stack];
      if (distance !== (this.reverse ? 0 : stacks.depth[leaf])) return null;
      const { file, line } = stacks.frames[stacks.frame[leaf]];
      return line > 0 ? `${file ?? "line"}:${line}` : "?";
    });
  }

  // matched is the value of a box's stacks that have a match. A stack with several counts once.
  matched(box, { names, nodes }) {
    const { leaf, thread, threads } = this.stacks;
    const labelled = threads.map(labels => labels.slice(0, this.labelRows).some(name => names[name]));
    return this.sum(box, stack => nodes[leaf[stack]] > 0 || labelled[thread[stack]])[0]?.[1] ?? 0;
  }

  // address names a box in a link, by its level and its first stack.
  address(box) {
    return box.parent ? `${box.level}.${this.order.subarray(box.from, box.to).reduce((a, b) => Math.min(a, b))}` : "";
  }

  // find returns the box at an address, or the nearest that exists.
  find(address) {
    const [level, stack] = address.split(".").map(Number);
    let box = this.root;
    while (box.level < level && stack in this.order) {
      const name = this.nameAt(stack, box.level + 1);
      const child = this.children(box).find(c => c.name === name);
      if (!child) break;
      box = child;
    }
    return box;
  }
}
