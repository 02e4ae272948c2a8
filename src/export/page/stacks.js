// Stacks as a tree. A node's children are worked out only when it is wide enough to be drawn, so
// the cost follows what is on the screen and not the size of the recording.

// The one object for each distinct box in the graph.
class Sites {
  constructor() {
    this.known = new Map();
  }

  get(name, where = '', kind = 'marker', group = '') {
    const key = `${kind}\0${name}\0${where}`;
    if (!this.known.has(key)) {
      name = printable(name);
      this.known.set(key, {name, where, kind, group, words: `${name} ${where}`.toLowerCase()});
    }
    return this.known.get(key);
  }
}

const threadOf = row => row.tid ? `${row.thread || 'thread'} (${row.tid})` : row.thread ?? '';

// Each row as {row, path}, with the path's sites from the root to the leaf.
function stacksOf(table, details) {
  const sites = new Sites();
  // Inlining spreads a native function over many files, so it is known by its image.
  const where = ({file, image, line, first_line}) => details.lines && file ? place(file, line)
    : image ? place(image) : place(file, first_line);
  const frames = (recording.frames ?? []).map(frame =>
    sites.get(frame.name, where(frame), frame.kind, frame.image || frame.file));
  const column = table.columns.find(({kind}) => kind === 'stack').name;
  const leaves = table.columns.filter(({name, kind}) =>
    kind === 'text' && name !== 'thread' && (name !== 'opcode' || details.opcodes));
  const stacks = recording[table.name].map(row => {
    const path = row[column].map(number => frames[number]);
    if (!path.length) path.push(sites.get('[no stack]'));
    for (const {name} of leaves) if (row[name]) path.push(sites.get(row[name]));
    if (details.threads && threadOf(row)) path.unshift(sites.get(threadOf(row)));
    if (row.pid) path.unshift(sites.get(`process (${row.pid})`));
    return {row, path, value: 0};
  });
  return {stacks, sites: [...sites.known.values()]};
}

class Branch {
  constructor(site, parent, inverted = parent.inverted) {
    Object.assign(this, {site, parent, inverted, stacks: [], value: 0, before: 0, after: 0});
    this.depth = parent ? parent.depth + 1 : 0;
  }

  static root(stacks, inverted) {
    const root = new Branch({name: 'all', where: '', kind: 'marker', words: ''}, null, inverted);
    stacks.forEach(stack => root.add(stack));
    return root;
  }

  add(stack) {
    this.stacks.push(stack);
    this.value += stack.value;
    this.before += stack.row.before ?? 0;
    this.after += stack.row.after ?? 0;
  }

  // The widest first.
  get children() {
    if (!this.grown) {
      const bySite = new Map();
      for (const stack of this.stacks) {
        const site = stack.path[this.inverted ? stack.path.length - 1 - this.depth : this.depth];
        if (!site) continue;
        let child = bySite.get(site);
        if (!child) bySite.set(site, child = new Branch(site, this));
        child.add(stack);
      }
      this.grown = [...bySite.values()].sort((a, b) =>
        b.value - a.value || order(a.site.words, b.site.words));
    }
    return this.grown;
  }
}

// Sets each site's `self` and `total`. A recursive function counts once in each stack.
function weighSites(sites, stacks) {
  for (const site of sites) Object.assign(site, {self: 0, total: 0, seenIn: null});
  for (const stack of stacks) {
    stack.path.at(-1).self += stack.value;
    for (const site of stack.path) {
      if (site.seenIn !== stack) site.total += stack.value;
      site.seenIn = stack;
    }
  }
  return sites.filter(site => site.total);
}
