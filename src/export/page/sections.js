// Chooses the cards for each table of a recording, and makes those of plain tables and of diffs.

const hasStacks = table => table.columns.some(({kind}) => kind === 'stack');

function numberColumn({recording}, column) {
  const sinceStart = ns => ((ns - recording.start_unix_ns) / 1e9).toFixed(6);
  const show = column.name === 'start_unix_ns' ? sinceStart
    : column.name.endsWith('bytes') ? showBytes : String;
  return {...column, of: row => row[column.name], show};
}

// Turns the guide's columns into those that the page shows. A name, its file and its line become
// one column, a histogram becomes percentiles, and a column that is all zero or empty is left out.
function columnsOf(part, table) {
  const rows = part.recording[table.name], {derived} = part.guide;
  const named = name => table.columns.find(other => other.name === name);
  return table.columns.flatMap(column => {
    const {name, kind} = column, [, prefix, suffix] = name.match(/^(.*?)(name|file|line)?$/);
    if (kind === 'process') {
      const service = {name: 'service', title: 'Service', text: true, of: serviceOf};
      return [...rows.some(serviceOf) ? [service] : [],
        ...rows.some(row => row.pid) ? [{...column, of: row => row.pid ?? 0, show: String}] : []];
    }
    if (kind === 'histogram') {
      return [derived.p50_ns, derived.p90_ns, derived.p99_ns, named('max_ns')]
        .map(figure => figureColumn(part, figure));
    }
    if (name === 'max_ns' && named('histogram')) return [];
    if (suffix && suffix !== 'name' && named(`${prefix}name`)) return [];
    if (kind === 'number') return numberColumn(part, column);
    if (name !== table.rank && !rows.some(row => row[name])) return [];
    if (kind !== 'text') return figureColumn(part, column);
    return suffix === 'name' ? nameColumn(part, column, prefix)
      : {...column, text: true, of: row => row[name] ?? ''};
  });
}

function tableCards(part, table) {
  const id = part.id(table.name), columns = columnsOf(part, table);
  // A table with no text, such as that of allocation sizes, is sorted by its key, smallest first.
  // The key is the second column, after the process.
  const rising = !columns.some(({text, name}) => text && name !== 'service');
  const sorted = columns.find(({name}) => name === (rising ? table.columns[1].name : table.rank));
  const hasDetails =
    table.name === 'functions' || table.columns.some(({kind}) => kind === 'histogram');
  const selection = hasDetails && latencySelection(part, table, columns);
  const view = new Table(id, columns, sorted, {rising, ...selection && {
    pick: row => selection.choose(keyOf(row)), isChosen: row => keyOf(row) === selection.id}});
  address.follow(() => [part.rows(table.name)], rows => view.setRows([...rows]));
  const folds = part.canFoldRows && ['functions', 'edges'].includes(table.name);
  const controls = [folds && part.ownToggle(), ...view.controls()];
  return [card(id, table, controls, view.element, glossary(columns)), selection?.element];
}

// A card of a diff, which compares the columns `${prefix}before` and `${prefix}after`.
function changesCard(part, table, name, about, prefix) {
  const {recording} = part, {settings} = recording, {derived} = part.guide, id = part.id(name);
  const column = name => table.columns.find(other => other.name === name);
  const [before, after] = ['before', 'after'].map(side =>
    ({...figureColumn(part, column(prefix + side)), adds: false}));
  const change = row => after.of(row) - before.of(row), tone = row => direction(change(row));
  const columns = [nameColumn(part, column('name')), before, after,
    {...derived.percent, of: row => change(row) && change(row) / before.of(row), tone,
      show: (_, row) => row.status ?? showGrowth(before.of(row), after.of(row))},
    {...derived.change, of: row => Math.abs(change(row)), tone, adds: !prefix && !before.overlaps,
      show: (_, row) => signed(change(row), shower(settings.weight))}];
  const ranked = columns.at(-1);
  const samples = row => ['before', 'after'].map(side => row[`${prefix}samples_${side}`] ?? 0);
  if (settings.estimated && settings.samples) {
    columns.push({...derived.both_samples, of: row => Math.min(...samples(row)),
      show: (_, row) => samples(row).map(showCount).join(' / ')});
  }
  if (settings.counts) {
    const counts = row => [row.count_before, row.count_after];
    columns.push({...column('count_before'), of: row => Math.min(...counts(row)),
      show: (least, row) =>
        counts(row).map(showCount).join(' / ') + (least < settings.fewest ? ' (too few)' : '')});
  }
  const view = new Table(id, columns, ranked);
  view.setRows(recording.changes.filter(row => before.of(row) || after.of(row)));
  return card(id, about, view.controls(), view.element, glossary(columns));
}

function changesCards(part, table) {
  const {derived} = part.guide;
  if (!table.columns.some(({name}) => name === 'cumulative_before')) {
    return changesCard(part, table, 'changes', table, '');
  }
  return [changesCard(part, table, 'changes', derived.self, ''),
    changesCard(part, table, 'cumulative', derived.cumulative, 'cumulative_')];
}

function cardsOf(part, table) {
  if (hasStacks(table)) return new StackView(part, table).cards();
  if (part.isDiff) return changesCards(part, table);
  if (['peaks', 'levels'].includes(table.name)) return null; // they make up levelsCard()
  if (part.guide.files) return table.name === 'lines' && sourceCards(part, table);
  if (part.guide.specialising && table.name === 'source') return [];
  if (part.guide.specialising && table.name === 'sites') {
    return [...specialisingCards(part, table), ...tableCards(part, table)];
  }
  return [table.name === 'pairs' && card(part.id('heat'), {title: 'Which opcode follows which',
    meaning: 'A row runs first, then a column. Shades are logarithmic.'}, null,
    heatMap(part.recording.pairs)), ...tableCards(part, table)];
}
