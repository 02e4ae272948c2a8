// Stacks as a tree. A node's children are worked out only when it is wide enough to be drawn, so
// the cost follows what is on the screen and not the size of the recording.

// A site is what a box in the flame graph stands for: a function, one line of a function, or, if it
// has a `role`, a service, a process, a thread or an opcode. There is one object for each, so sites
// can be compared with ===. The `fn` of a line is the site of its function; any other is its own.
class Sites {
  constructor(part) {
    this.part = part;
    this.byId = new Map();
  }

  get(name, {file = '', line = 0, kind = 'marker', role, fn, group = file} = {}) {
    const id = idOf(name, file, line, kind, role, fn?.id);
    if (!this.byId.has(id)) {
      const mark = kind === 'jit' && fn?.kind === 'python' ? ' [JIT code]' : '';
      const site = {id, name: printable(name), kind, role, group, line,
        where: this.part.place(file, line) + mark, full: fullPlace(file, line) + mark};
      this.byId.set(id, Object.assign(site,
        {fn: fn ?? site, words: `${site.name} ${site.full}`.toLowerCase()}));
    }
    return this.byId.get(id);
  }

  // Inlining spreads a native function over many source files, so it is identified by its image:
  // the executable or library that contains it.
  ofFrame({name, file, image, line, first_line, kind}) {
    const fn = this.get(name, image ? {file: image, kind}
      : {file, line: first_line, kind: kind === 'jit' && file ? 'python' : kind});
    return file ? this.get(name, {file, line, kind, fn, group: fn.group}) : fn;
  }
}

const threadOf = row => row.tid ? `${row.thread || 'thread'} (${row.tid})` : row.thread ?? '';

// The sites of a recording's frames. One that can be folded gets an `author`: "library" or "glue".
function sitesOfFrames({recording, guide}, sites) {
  const key = (...names) => names.join('\0');
  const authors = new Map(guide.folding.frames.map(([name, file, image, author]) =>
    [key(name, file, image), author]));
  return (recording.frames ?? []).map(frame => {
    const site = sites.ofFrame(frame);
    site.author = site.fn.author = authors.get(key(frame.name, frame.file, frame.image));
    return site;
  });
}

// The frames that `isFolded` leaves. If no code is left, `substitute` stands for it. This must
// agree with export/graph/fold.c, which does the same for the other formats.
function fold(frames, isFolded, substitute) {
  const gap = frames.findIndex(isFolded);
  if (gap < 0) return frames;
  const kept = frames.filter(site => !isFolded(site));
  if (kept.every(({kind}) => kind === 'marker')) kept.splice(gap, 0, substitute);
  return kept;
}

// Each row as {row, whole, frames, service, process, thread, opcode}. `whole` has the sites of its
// lines, root first, and `frames` is for those of them that are not folded.
function stacksOf(part, table, sites) {
  const {recording} = part, frames = sitesOfFrames(part, sites);
  const known = new Map();
  const marker = (role, name) => {
    if (name && !known.has(role + name)) known.set(role + name, sites.get(name, {role}));
    return known.get(role + name);
  };
  return recording[table.name].map(row => ({
    row, value: 0, samples: 0, frames: null,
    whole: row.frames.length ? row.frames.map(number => frames[number])
      : [sites.get('[no stack]')],
    service: marker('service', serviceOf(row)),
    process: marker('process', row.pid && `process (${row.pid})`),
    thread: marker('thread', threadOf(row)),
    opcode: marker('opcode', row.opcode),
  }));
}

// Returns a function (stack, depth) that gives the site to draw at that depth, or nothing past the
// end. The order is service, process, thread, frames, opcode; `inverted` reverses it.
function pathfinder({lines, threads, opcodes, inverted}) {
  return (stack, depth) => {
    const {frames, service, process} = stack, thread = threads && stack.thread;
    const opcode = opcodes && stack.opcode;
    const roots = Boolean(service) + Boolean(process) + Boolean(thread);
    const at = (inverted ? roots + frames.length + Boolean(opcode) - 1 - depth : depth) - roots;
    if (at < 0) return at >= -roots && (at === -1 && thread || at === -roots && service || process);
    return at < frames.length ? lines ? frames[at] : frames[at].fn : at === frames.length && opcode;
  };
}

// Whether the stack begins with these sites; or, if `inverted`, ends with them. A function stands
// for any of its lines. So a zoom chooses the same stacks however the graph is drawn.
function passes(stack, sites, inverted) {
  let depth = 0;
  return sites.every(site => {
    if (site.role) return stack[site.role] === site;
    const frame = stack.frames.at(inverted ? -++depth : depth++);
    return frame === site || frame?.fn === site;
  });
}

// The totals of a set of stacks. `before` and `after` are used only in a diff.
class Tally {
  constructor(site) {
    Object.assign(this, {site, value: 0, samples: 0, before: 0, after: 0, latest: null});
  }

  // A stack counts once, however often recursion brings it here.
  add(stack) {
    if (this.latest === stack) return;
    this.latest = stack;
    this.value += stack.value;
    this.samples += stack.samples;
    this.before += stack.row.before ?? 0;
    this.after += stack.row.after ?? 0;
  }
}

function tallyOf(stacks) {
  const tally = new Tally();
  stacks.forEach(stack => tally.add(stack));
  return tally;
}

// A node of the tree, with the stacks that pass through it. `siteAt(stack, depth)` gives the site
// of the child that a stack goes on to.
class Branch extends Tally {
  constructor(site, parent, siteAt = parent.siteAt) {
    super(site);
    Object.assign(this, {parent, siteAt, stacks: [], depth: parent ? parent.depth + 1 : 0});
  }

  static root(stacks, siteAt, site = {name: 'all', where: '', full: '', kind: 'marker'}) {
    const root = new Branch(site, null, siteAt);
    stacks.forEach(stack => root.add(stack));
    return root;
  }

  add(stack) {
    super.add(stack);
    this.stacks.push(stack);
  }

  // The widest first.
  get children() {
    if (!this.grown) {
      const bySite = new Map();
      for (const stack of this.stacks) {
        const site = this.siteAt(stack, this.depth);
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

// A row {site, self, cumulative} for each site that `pick(frames, index)` gives for some frame.
function weighSites(stacks, pick) {
  const rows = [], round = {};
  for (const stack of stacks) {
    const {frames} = stack;
    for (let i = 0; i < frames.length; i++) {
      const site = pick(frames, i);
      if (!site) continue;
      if (site.round !== round) {
        site.round = round;
        rows.push(site.weighed = {site, self: new Tally(), cumulative: new Tally()});
      }
      site.weighed.cumulative.add(stack);
      if (i === frames.length - 1) site.weighed.self.add(stack);
    }
  }
  return rows;
}
