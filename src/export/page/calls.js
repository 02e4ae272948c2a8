// The chosen row of a table with latencies: its histogram, and for a function, who called whom.

// Identifies a row in the address. With the prefix "caller_", it identifies an edge's caller.
const keyOf = (row, prefix = '') =>
  idOf(row.process, ...['name', 'file', 'line', 'tid', 'generation'].map(key => row[prefix + key]));

// The callers and callees of a function. The table "edges" has a row for each pair of caller and
// callee, not whole stacks, so the flame graph can show only one level below the function.
class CallsOfFunction {
  constructor(part, selection, table) {
    this.part = part;
    const column = name => table.columns.find(other => other.name === name);
    // Under --no-time there are only the calls, and nothing to draw.
    const figures = ['calls', 'cumulative_ns'].filter(column)
      .map(name => figureColumn(part, column(name)));
    if (column('running_ns')) this.addFlame(selection, column('running_ns'));
    this.callers = selection.addTable('callers', 'Callers',
      [nameColumn(part, column('caller_name'), 'caller_'), ...figures], figures.at(-1),
      row => selection.choose(keyOf(row, 'caller_')));
    this.callees = selection.addTable('callees', 'Callees',
      [nameColumn(part, column('name')), ...figures], figures.at(-1),
      row => selection.choose(keyOf(row)));
  }

  addFlame(selection, running) {
    this.sites = new Sites(this.part);
    this.flame = new Flame({
      colour: siteColour, choose: ({id}) => selection.choose(id),
      describe: ({site, value}) =>
        [site.name, site.full, `${running.title}: ${this.part.showFigure(running, value)}`],
    });
    selection.addPane('graph', 'Its running time, and its callees’', this.flame.element, true);
  }

  show(row) {
    const is = (edge, prefix) => edge.process === row.process &&
      ['name', 'file', 'line'].every(key => edge[prefix + key] === row[key]);
    const edges = this.part.rows('edges'), callees = edges.filter(edge => is(edge, 'caller_'));
    this.callers.setRows(edges.filter(edge => is(edge, '')));
    this.callees.setRows(callees);
    if (!this.flame) return;
    const branch = (of, parent) => ({
      site: this.sites.get(of.name, {file: of.file, line: of.line, kind: 'python'}), id: keyOf(of),
      value: of.running_ns, depth: parent ? 1 : 0, parent, children: [],
    });
    const root = branch(row);
    root.children = callees.map(edge => branch(edge, root)).sort((a, b) => b.value - a.value);
    // A call that never ended has no time, but its callees do, so they can add up to more.
    root.value = Math.max(root.value, sum(root.children, ({value}) => value));
    this.flame.show(root);
  }
}

// The card for the chosen row of `table`. `columns` are those that the page shows for that table.
function latencySelection(part, table, columns) {
  const {guide} = part;
  const rows = part.rows(table.name);
  const first = rows.find(row => row.histogram?.length > 1) ?? rows[0];
  const selection = new Selection(part.id(`${table.name}.row`), keyOf(first));
  const chart = make('div', {className: 'latency'});
  const chartPane = selection.addPane('histogram', 'How long each took', chart, true);
  const edges = table.name === 'functions' && guide.tables.find(({name}) => name === 'edges');
  const calls = edges && new CallsOfFunction(part, selection, edges);
  address.follow(() => [selection.id, part.rows(table.name)], (id, shown) => {
    const row = id && shown.find(other => keyOf(other) === id);
    selection.element.hidden = true;
    if (!row) return;
    const named = columns.find(({name}) => name === 'name'), [, key] = table.columns;
    const figures = columns.filter(({text, minor, show}) => !text && !minor && show !== String);
    selection.show(named ? printable(named.of(row)) : `${key.title} ${row[key.name]}`,
      named?.full(row) ?? '', figures.map(column => [column, column.show(column.of(row), row)]));
    chartPane.hidden = !row.histogram?.length;
    chart.replaceChildren(...row.histogram?.length ? histogram(row.histogram) : []);
    if (calls) calls.show(row);
  });
  return selection;
}
