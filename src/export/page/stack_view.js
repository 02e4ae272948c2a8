// The cards for a table of stacks: the flame graph, the chosen function, and the table of all.

function legend({recording, isDiff}) {
  const kinds = new Set((recording.frames ?? []).map(frame => frame.kind));
  const entries = isDiff
    ? [['less', changeColour({before: 3, after: 1})], ['same', changeColour({before: 1, after: 1})],
      ['more', changeColour({before: 1, after: 3})]]
    : Object.entries(KINDS).filter(([kind, {title}]) => title && kinds.has(kind))
      .map(([kind, {title}]) => [title, kindColour({kind})]);
  if (entries.length < 2) return null;
  return make('span', {className: 'key'}, entries.flatMap(([title, colour]) => {
    const swatch = make('i');
    swatch.style.background = colour;
    return [swatch, title];
  }));
}

const siteColour = ({site}) => site.colour ??= kindColour(site);

class StackView {
  constructor(part, table) {
    const {isDiff} = part;
    Object.assign(this, {part, table, sites: new Sites(part), shown: [], total: new Tally()});
    this.stacks = stacksOf(part, table, this.sites);
    this.makeControls();
    this.flame = new Flame({
      colour: branch => this.colour(branch),
      describe: branch => [branch.site.name, branch.site.full, this.figures(branch)],
      choose: branch => this.zoom(branch),
    });
    addEventListener('keydown', ({key, target}) =>
      key === 'Escape' && this.takesEscape(target) && this.resetZoom());
    if (!isDiff) this.makeTables();

    const get = name => address.get(this.key(name));
    const folding = () => [part.isOwn, address.flag('glue', part.guide.folding.glue)];
    address.follow(folding, (isOwn, showsGlue) => this.fold(isOwn, showsGlue));
    address.follow(() => [this.weights.chosen(), this.threads.chosen(), ...folding()],
      () => this.reweigh());
    address.follow(() => [this.shown, get('search')], () => this.find());
    address.follow(
      () => [this.shown, get('zoom'), get('zoom_up'), ...Object.values(this.details())],
      () => this.grow());
    address.follow(() => [get('search'), get('function')], () => this.flame.draw());
    if (isDiff) return;
    address.follow(() => [this.shown, this.details().lines], (shown, lines) =>
      this.functions.setRows(weighSites(shown, (frames, i) => lines ? frames[i] : frames[i].fn)));
    address.follow(() => [this.shown, this.selection.id], () => this.select());
  }

  key(name) {
    return this.part.id(`${this.table.name}.${name}`);
  }

  // Escape clears a search box. Otherwise, on a page with parts, it is meant for the graph of the
  // part that has the focus or, if none has, for the graphs on the screen.
  takesEscape(focused) {
    if (focused.type === 'search') return false;
    if (!hasParts) return true;
    const {element} = this.flame, {top, bottom} = element.getBoundingClientRect();
    return focused.closest('.part')?.contains(element) ?? (bottom > 0 && top < innerHeight);
  }

  makeControls() {
    const {table} = this, {recording, guide, isDiff} = this.part, rows = recording[table.name];
    const threads = [...new Set(rows.map(threadOf))].filter(name => name).sort();
    // If a table is about threads, as that of the GIL's holders is, the graph starts with them on.
    const namesThreads = table.columns.some(({name, qualifies}) => name === 'thread' && qualifies);
    this.usual = {...guide.details, inverted: false};
    this.usual.threads ||= namesThreads;
    const detail = (name, label, offered) =>
      offered && toggle(this.key(name), label, this.usual[name]);
    const weights = table.weights.filter(({name, columns}) => isDiff || name === table.weight ||
      columns.every(column => rows.some(row => row[column])));
    this.weights = menu(this.key('weight'), 'Weight', weights.map(({name, title}) => [name, title]),
      isDiff ? 'after' : table.weight);
    this.threads = menu(this.key('thread'), 'Thread', [['', 'All threads'],
      ...threads.length > 1 ? threads.map(name => [name, printable(name)]) : []], '');
    this.reset = make('button', {onclick: () => this.resetZoom()}, 'Reset zoom');
    const authors = new Set(guide.folding.frames.map(frame => frame.at(-1)));
    const glue = Object.assign(toggle('glue', 'Glue', guide.folding.glue),
      {title: 'Show the C frames that only pass calls along'});
    address.follow(() => [this.part.isOwn], isOwn => { glue.firstChild.disabled = isOwn; });
    this.controls = [this.reset, authors.size > 0 && this.part.ownToggle(),
      authors.has('glue') && glue,
      detail('inverted', 'Inverted', true),
      detail('lines', 'Lines', !isDiff),
      detail('opcodes', 'Opcodes', rows.some(row => row.opcode)),
      detail('threads', 'Threads', threads.length > 1 || namesThreads && threads.length),
      this.weights, this.threads, searchBox(this.key('search'), 'Search')];
    this.weightNote = make('p', {className: 'note weight'});
    this.zoomNote = make('span', {className: 'zoom'});
    this.foundNote = make('span', {className: 'found'});
  }

  details() {
    return Object.fromEntries(Object.entries(this.usual).map(([name, usual]) =>
      [name, address.flag(this.key(name), usual)]));
  }

  show({value, samples}) {
    return this.part.showFigure(this.weight, value, samples);
  }

  isEstimate({value, samples}) {
    return samples && this.part.isEstimate(this.weight, value, samples);
  }

  amount(tally) {
    const evidence = this.isEstimate(tally) ? `, ${counted(tally.samples, 'sample')}` : '';
    return `${this.show(tally)} (${showShare(tally.value, this.total.value)}${evidence})`;
  }

  figures(tally) {
    if (!this.part.isDiff) return `${this.weight.title}: ${this.amount(tally)}`;
    const {before, after} = tally, sides = [before, after].map(value => this.show({value}));
    return `${sides.join(' → ')} (${showGrowth(before, after)})`;
  }

  colour(branch) {
    const {fn} = branch.site, isSearching = address.get(this.key('search'));
    const isMarked = isSearching ? fn?.found || branch.site.found : fn?.id === this.selection?.id;
    if (fn && isMarked) return MARKED;
    return isSearching ? DIMMED : this.part.isDiff ? changeColour(branch) : siteColour(branch);
  }

  fold(isOwn, showsGlue) {
    this.isFolded = ({author}) => isOwn ? Boolean(author) : author === 'glue' && !showsGlue;
    const substitute = this.sites.get(isOwn ? '[no own code]' : '[interpreter]');
    for (const stack of this.stacks) stack.frames = fold(stack.whole, this.isFolded, substitute);
  }

  reweigh() {
    const weight = this.table.weights.find(({name}) => name === this.weights.chosen());
    this.weight = weight;
    const weigh = weigher(weight), thread = this.threads.chosen();
    for (const stack of this.stacks) {
      stack.value = weigh(stack.row);
      stack.samples = stack.row[weight.samples] ?? 0;
    }
    this.shown = this.stacks.filter(({row, value}) =>
      (value || this.part.isDiff) && (!thread || threadOf(row) === thread));
    this.total = tallyOf(this.shown);
    const {title, meaning} = this.part.guide.compared ?? weight;
    this.weightNote.replaceChildren('Widths show ', make('b', {}, title), `. ${meaning}`);
  }

  find() {
    const query = address.get(this.key('search')).toLowerCase();
    // A search matches whole functions. It matches single lines only if it has ":" and a number.
    for (const site of this.sites.byId.values()) {
      site.found = query && (site.fn === site || /:\d/.test(query)) && site.words.includes(query);
    }
    const found = query && tallyOf(this.shown.filter(({frames, thread, opcode}) =>
      thread?.found || opcode?.found || frames.some(site => site.found || site.fn.found)));
    this.foundNote.textContent = found ? `Found: ${this.amount(found)}` : '';
  }

  // The sites on the path to the zoomed box. A zoom in the inverted graph picks stacks by how they
  // end, not by how they begin, so it has its own key in the address and both zooms can apply.
  zoomed(inverted) {
    const ids = address.get(this.key(inverted ? 'zoom_up' : 'zoom')).split('.');
    const sites = ids.map(id => this.sites.byId.get(id));
    return sites.includes(undefined) ? [] : sites.filter(site => !this.isFolded(site));
  }

  isDrawn(site) {
    return !site.role || this.details()[`${site.role}s`] !== false;
  }

  zoom(branch) {
    const {inverted} = this.details(), old = this.zoomed(inverted), path = [];
    for (let at = branch; at.parent; at = at.parent) path.unshift(at.site);
    if (!path.length) return this.resetZoom();
    // An earlier zoom may have picked a thread, an opcode or a line that the graph no longer draws.
    // The new zoom keeps that choice.
    const drawn = old.filter(site => this.isDrawn(site));
    const sites = [...old.filter(site => !this.isDrawn(site)),
      ...path.map((site, i) => drawn[i]?.fn === site ? drawn[i] : site)];
    address.set({[this.key(inverted ? 'zoom_up' : 'zoom')]: sites.map(({id}) => id).join('.')});
  }

  resetZoom() {
    address.set({[this.key('zoom')]: null, [this.key('zoom_up')]: null});
  }

  grow() {
    const details = this.details(), [down, up] = [this.zoomed(false), this.zoomed(true)];
    let stacks = this.shown.filter(one => passes(one, down, false) && passes(one, up, true));
    // A zoom that was made while frames were folded may fit no stack once they are back.
    if (!stacks.length && this.part.guide.folding.frames.length && this.threads.chosen() === '') {
      [stacks, down.length, up.length] = [this.shown, 0, 0];
    }
    const root = Branch.root(stacks, pathfinder(details));
    const leading = (details.inverted ? up : down).filter(site => this.isDrawn(site));
    this.flame.show(root, leading.length);
    const names = [down.at(-1), up.at(-1)].filter(site => site).map(({name}) => name).join(' … ');
    this.reset.hidden = !names;
    this.zoomNote.textContent = names ? `${names} · ${this.figures(root)}`
      : `${this.figures(root)} · Click a box to zoom in`;
  }

  makeTables() {
    const {derived} = this.part.guide;
    const figure = name => ({...derived[name], of: row => row[name].value, adds: true,
      show: (_, row) => this.show(row[name]), total: () => this.total.value});
    const named = {...derived.function, text: true, of: ({site}) => site.name,
      aside: ({site}) => site.where, full: ({site}) => site.full};
    const evidence = (column, name) => ({...column, of: row => row[name].samples,
      show: (count, row) => this.isEstimate(row[name]) ? showCount(count) : '',
      hidden: () => !this.total.samples});
    const [self, cumulative] = [figure('self'), figure('cumulative')];
    const samples = evidence(derived.samples, 'cumulative');
    const selection = this.selection = new Selection(this.key('function'));
    const pick = ({site}) => selection.choose(site.fn.id);
    this.functions = new Table(this.key('functions'),
      [named, self, evidence(derived.self_samples, 'self'), cumulative, samples], self,
      {pick, isChosen: ({site}) => site.fn.id === selection.id});

    this.ownFlame = new Flame({
      colour: siteColour, choose: pick,
      describe: branch => [branch.site.name, branch.site.full, this.figures(branch)],
    });
    selection.addPane('graph', 'What it called, from all its callers', this.ownFlame.element, true);
    const line = {...derived.line, text: true, full: ({site}) => site.full,
      of: ({site}) => site.kind === 'jit' ? '[JIT code]' : !site.line ? '[no line]'
        : site.kind === 'python' ? `${site.line}` : site.where};
    const pane = (name, title, first, onpick) =>
      selection.addTable(name, title, [...first, cumulative, samples], cumulative, onpick);
    this.lines = pane('lines', 'Lines', [line, self]);
    this.callers = pane('callers', 'Callers', [named], pick);
    this.callees = pane('callees', 'Callees', [named], pick);
  }

  select() {
    const fn = this.sites.byId.get(this.selection.id), {derived} = this.part.guide;
    this.selection.element.hidden = true;
    if (!fn || this.isFolded(fn)) return;
    const isIt = frame => frame?.fn === fn;
    const stacks = this.shown.filter(({frames}) => frames.some(isIt));
    for (const stack of stacks) stack.outermost = stack.frames.findIndex(isIt);
    const threads = [...new Set(stacks.map(({thread}) => thread?.name))].filter(name => name);
    const column = this.table.columns.find(({name}) => name === 'thread');
    this.selection.show(fn.name, fn.full, [
      [derived.self, this.amount(tallyOf(stacks.filter(({frames}) => isIt(frames.at(-1)))))],
      [derived.cumulative, this.amount(tallyOf(stacks))],
      ...threads.length ? [[column, threads.length > 3 ? counted(threads.length, 'thread')
        : threads.join(', ')]] : []]);
    this.ownFlame.show(
      Branch.root(stacks, ({frames, outermost}, depth) => frames[outermost + 1 + depth]?.fn, fn));
    this.lines.setRows(weighSites(stacks, (frames, i) => isIt(frames[i]) && frames[i]));
    this.callers.setRows(weighSites(stacks, (frames, i) => isIt(frames[i + 1]) && frames[i].fn));
    this.callees.setRows(weighSites(stacks, (frames, i) => isIt(frames[i - 1]) && frames[i].fn));
  }

  cards() {
    const {part, table, functions} = this, id = part.id(table.name);
    const status =
      make('div', {className: 'status note'}, this.zoomNote, this.foundNote, legend(part));
    return [card(id, table, this.controls, this.flame.element, status, this.weightNote),
      !part.isDiff && this.selection.element,
      !part.isDiff && card(`${id}-functions`,
        {title: 'Functions in that graph', meaning: 'Click one for its lines and its calls.'},
        functions.controls(), functions.element, glossary(functions.columns))];
  }
}
