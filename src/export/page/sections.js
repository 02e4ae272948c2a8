// The cards for each kind of table.

const isDiff = recording.verb === 'diff';
const showerOf = column => shower(isDiff ? recording.settings.weight : column);
const weigher = ({columns: [first, second]}) => row => row[first] + (second ? row[second] : 0);
const weightsInUse = table => table.weights.filter(({name, columns}) => name === table.weight ||
  columns.every(column => recording[table.name].some(row => row[column])));

function menu(name, choices, chosen, onchange) {
  const select = make('select', {name, ariaLabel: heading(name), hidden: choices.length < 2},
    choices.map(([value, text]) => make('option', {value, selected: value === chosen}, text)));
  select.onchange = () => onchange(select.value);
  return select;
}

function toggle(name, checked, onchange) {
  const box = make('input', {type: 'checkbox', name, checked});
  box.onchange = () => onchange(box.checked);
  return make('label', {}, box, heading(name));
}

function legend() {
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

// The flame graph and the table of functions, which follow the same controls.
class StackView {
  constructor(table) {
    Object.assign(this, {table, details: {...guide.details}, thread: '', query: ''});
    this.weight = isDiff ? 'after' : table.weight;
    this.zoomNote = make('span', {className: 'zoom'});
    this.foundNote = make('span', {className: 'found'});
    this.search = searchBox('Search', query => { this.query = query; this.find(); });
    this.reset = make('button', {onclick: () => this.flame.zoom(this.flame.root)}, 'Reset zoom');
    this.flame = new Flame({
      colour: isDiff ? changeColour : ({site}) => site.colour ??= kindColour(site),
      describe: branch => [branch.site.name, branch.site.where, this.figures(branch)],
      onzoom: branch => this.noteZoom(branch),
    });
    addEventListener('keydown', ({key}) => key === 'Escape' && this.flame.zoom(this.flame.root));
    this.functions = this.functionTable();
    this.rebuild();
  }

  show(value) {
    return showerOf(this.weight)(value);
  }

  figures({value, before, after}) {
    return isDiff ? `${this.show(before)} → ${this.show(after)} (${showGrowth(before, after)})`
      : `${heading(this.weight)}: ${this.show(value)} (${showShare(value, this.flame.root.value)})`;
  }

  noteZoom(branch) {
    this.reset.hidden = !branch.parent;
    this.zoomNote.textContent = branch.parent ? `${branch.site.name} · ${this.figures(branch)}`
      : `${this.figures(branch)} · Click a box to zoom in`;
  }

  functionTable() {
    const figure = name => ({
      title: heading(name), of: site => site[name], show: value => this.show(value), adds: true,
      whole: () => this.flame.root.value,
    });
    const columns = [
      {title: 'Function', text: true, of: site => site.name, aside: site => site.where},
      figure('self'), figure('total')];
    return new Table(columns, columns[1], {onpick: site => {
      this.search.value = `${site.name} ${site.where}`.trim();
      this.search.oninput();
      this.search.scrollIntoView({block: 'nearest', behavior: 'smooth'});
    }});
  }

  rebuild() {
    Object.assign(this, stacksOf(this.table, this.details));
    this.reweigh();
  }

  reweigh() {
    const weigh = weigher(this.table.weights.find(({name}) => name === this.weight));
    for (const stack of this.stacks) stack.value = weigh(stack.row);
    this.shown = this.stacks.filter(({row, value}) =>
      (value || isDiff) && (!this.thread || threadOf(row) === this.thread));
    this.flame.setRoot(Branch.root(this.shown, Boolean(this.inverted)));
    if (!isDiff) this.functions.setRows(weighSites(this.sites, this.shown));
    if (this.query) this.find();
  }

  find() {
    const searching = this.flame.searching = Boolean(this.query);
    for (const site of this.sites) site.found = searching && site.words.includes(this.query);
    const found = sum(this.shown, ({path, value}) => path.some(site => site.found) ? value : 0);
    this.foundNote.textContent =
      searching ? `Found: ${this.show(found)} (${showShare(found, this.flame.root.value)})` : '';
    this.flame.draw();
  }

  controls() {
    const rows = recording[this.table.name], threads = [...new Set(rows.map(threadOf))].sort();
    const set = key => value => { this[key] = value; this.reweigh(); };
    const detail = (name, offered) => offered &&
      toggle(name, this.details[name], on => { this.details[name] = on; this.rebuild(); });
    const weights = isDiff ? this.table.weights : weightsInUse(this.table);
    return [this.reset, toggle('inverted', false, set('inverted')), detail('lines', !isDiff),
      detail('opcodes', rows.some(row => row.opcode)), detail('threads', threads.length > 1),
      menu('weight', weights.map(({name}) => [name, heading(name)]), this.weight, set('weight')),
      threads.length > 1 && menu('thread',
        [['', 'All threads'], ...threads.filter(name => name).map(name => [name, printable(name)])],
        '', set('thread')),
      this.search];
  }

  cards() {
    const {table: {name}, functions} = this;
    const title = name === 'stacks' || isDiff ? 'Flame graph' : heading(name);
    const status = make('div', {className: 'status note'}, this.zoomNote, this.foundNote, legend());
    return [card(name, title, this.controls(), this.flame.element, status),
      !isDiff && card(`${name}-functions`, 'Functions', functions.filter, functions.element)];
  }
}

// A caller's time includes its callees', so the sums of these columns mean nothing.
const overlaps = (table, column) => table.columns.some(({name}) => name === 'self_ns') &&
  ['total_ns', 'running_ns', 'cumulative_ns'].includes(column);

// Shown on request, so that a table fits the window.
const MINOR_COLUMNS = ['primitive_calls', 'resumes', 'open_at_start', 'open_at_end', 'running_ns'];

const SPREAD = ['p50_ns', 'p90_ns', 'p99_ns', 'max_ns'];

// A name takes its file and line with it. A column that says nothing is left out.
function columnsOf(table) {
  const rows = recording[table.name];
  const has = name => table.columns.some(other => other.name === name);
  const figure = (name, adds) =>
    ({name, title: heading(name), of: row => row[name], show: showerOf(name), adds,
      minor: MINOR_COLUMNS.includes(name)});
  return table.columns.flatMap(({name, kind}) => {
    const [, prefix, part] = name.match(/^(.*?)(name|file|line)?$/);
    if (kind === 'process') {
      return rows.some(row => row.pid) ? {title: 'PID', of: row => row.pid ?? 0} : [];
    }
    if (kind === 'histogram') return SPREAD.map(key => figure(key));
    if (name === 'max_ns' && has('histogram')) return [];
    if (part && part !== 'name' && has(`${prefix}name`)) return [];
    if (kind === 'number') return {...figure(name), show: /bytes$/.test(name) ? showBytes : String};
    if (name !== table.rank && !isDiff && !rows.some(row => row[name])) return [];
    if (kind !== 'text') return figure(name, kind === 'sum' && !isDiff && !overlaps(table, name));
    const title = name === 'name' && has('caller_name') ? 'callee' : name.replace(/_name$/, '');
    const aside = row => place(row[`${prefix}file`] ?? '', row[`${prefix}line`]);
    return {name, text: true, title: heading(title), of: row => row[name],
      aside: part === 'name' ? aside : null};
  });
}

function changeColumns() {
  const change = row => row.after - row.before, tone = row => direction(change(row));
  return [
    {title: 'Percent', of: row => change(row) && change(row) / row.before, tone,
      show: (_, row) => showGrowth(row.before, row.after)},
    {title: 'Change', of: row => Math.abs(change(row)), tone, adds: true,
      show: (_, row) => signed(change(row), showerOf())},
  ];
}

function drawLatency(panel, columns, row, bins) {
  const name = columns.filter(({text}) => text).map(({of}) => of(row)).join(' ') ||
    `${columns[0].title} ${columns[0].of(row)}`;
  const figures = ['min_ns', ...SPREAD].filter(key => key in row);
  panel.replaceChildren(
    make('h3', {}, printable(name)),
    make('div', {className: 'facts'},
      figures.map(key => make('span', {}, `${heading(key)} ${showTime(row[key])}`)),
      make('span', {}, 'Click a row for its latencies')),
    ...bins.length ? histogram(bins) : []);
}

function tableCard(table) {
  const columns = [...columnsOf(table), ...isDiff ? changeColumns() : []];
  // A table with no names, such as that of sizes, is read in the order of its key.
  const rising = !columns.some(({text}) => text);
  const key = rising ? table.columns[1].name : table.rank;
  const binned = table.columns.find(({kind}) => kind === 'histogram')?.name;
  const panel = binned && make('div', {className: 'latency'});
  const sorted = (!isDiff && columns.find(({name}) => name === key)) || columns.at(-1);
  const view = new Table(columns, sorted,
    {rising, onpick: binned && (row => drawLatency(panel, columns, row, row[binned]))});
  view.setRows([...recording[table.name]]);
  if (binned) view.pick(view.rows.find(row => row[binned].length > 1) ?? view.rows[0]);
  const title = table.name === 'edges' ? 'Callers' : heading(table.name);
  const everything = columns.some(({minor}) => minor) &&
    toggle('all_columns', false, on => { view.showsMinor = on; view.draw(); });
  return card(table.name, title, [everything, !rising && view.filter], panel, view.element);
}

const hasStacks = table => table.columns.some(({kind}) => kind === 'stack');

function cardsOf(table) {
  if (hasStacks(table)) return new StackView(table).cards();
  return [table.name === 'pairs' && card('heat', 'Which opcode follows which',
    make('span', {className: 'note'}, 'A row runs first, then a column. Shades are logarithmic.'),
    heatMap(recording.pairs)), tableCard(table)];
}
