// A table that sorts and filters, and draws only as many rows as were asked for.
//
// Every column has a `name`, a `title` and `of(row)`, which returns its value. It may also have:
//   meaning           the tooltip of its heading
//   minor             true to hide it until "All columns" is ticked
//   hidden()          true to hide it for now
//   text              true if it holds text and not figures
//   aside(row)        for text, a note in small print beside it
//   full(row)         for text, a tooltip, which the filter searches too
//   show(value, row)  for a figure, its text
//   tone(row)         for a figure, its CSS class
//   adds              true if the figures add up to a total, so that bars can show their shares
//   total()           that total, if it is not the sum of the rows

const FIRST_ROWS = 15, MORE_ROWS = 200;
const SHARE = whole.guide.derived.share;

class Table {
  // `key` is the prefix of the table's keys in the address, and `sorted` the column to sort by at
  // first. `pick(row)` is called on a click, and `isChosen(row)` says which row to highlight.
  constructor(key, columns, sorted, {rising = false, pick, isChosen, limit = FIRST_ROWS} = {}) {
    Object.assign(this,
      {key, columns, pick, isChosen, limit, given: [], rows: [], lines: new Map()});
    this.usual = `${rising ? '' : '-'}${sorted.name}`;
    this.usualBar = sorted.adds ? sorted : columns.find(({name}) => name === 'self_ns') ??
      columns.find(column => column.adds && !column.minor);
    // The headings are made once, so that the one with the focus keeps it.
    this.heads = columns.map(column => make('th', {className: column.text ? 'text' : ''},
      make('button', {title: column.meaning ?? '', onclick: () => this.sortBy(column)},
        column.title)));
    this.barHead = this.usualBar && make('th', {className: 'share', title: SHARE.meaning});
    this.body = make('tbody');
    this.count = make('span');
    this.more = make('button', {onclick: () => { this.limit += MORE_ROWS; this.draw(); }},
      'Show more');
    this.rest = make('div', {className: 'rest note'}, this.more, this.count);
    this.element = make('div', {className: columns.length > 6 ? 'wide' : ''},
      make('div', {className: 'scroll'}, make('table', {className: pick ? 'rows pickable' : 'rows'},
        make('thead', {}, make('tr', {}, this.heads, this.barHead)), this.body)), this.rest);
    address.follow(() => [address.get(`${key}.sort`)], () => this.sort());
    address.follow(() => [address.get(`${key}.filter`), address.get(`${key}.all_columns`)],
      () => this.draw());
    if (isChosen) address.follow(() => [`${address.values}`], () => this.markChosen());
  }

  controls() {
    const {columns, key} = this;
    return [columns.some(({minor}) => minor) && toggle(`${key}.all_columns`, 'All columns'),
      columns.some(({text}) => text) && searchBox(`${key}.filter`, 'Filter rows')];
  }

  setRows(rows) {
    this.given = rows;
    this.sort();
  }

  sort() {
    const find = way => this.columns.find(({name}) => name === way.replace(/^-/, ''));
    const asked = address.get(`${this.key}.sort`), way = find(asked) ? asked : this.usual;
    this.sorted = find(way);
    this.rising = !way.startsWith('-');
    const {of} = this.sorted, sign = this.rising ? 1 : -1;
    // Sorting starts from the order given, so that ties do not depend on an earlier sort.
    this.rows = [...this.given].sort((a, b) => sign * order(of(a), of(b)));
    this.draw();
  }

  sortBy(column) {
    const rising = column === this.sorted ? !this.rising : column.text;
    const way = `${rising ? '' : '-'}${column.name}`;
    address.set({[`${this.key}.sort`]: way === this.usual ? null : way});
  }

  cell(column, row) {
    const value = column.of(row);
    if (!column.text) {
      const cell = make('td', {className: column.tone?.(row) ?? ''},
        (column.show ?? String)(value, row));
      cell.dataset.title = column.title;
      return cell;
    }
    const aside = column.aside?.(row), full = column.full?.(row) ?? '';
    return make('td', {className: 'text', title: `${printable(value)} ${full}`.trim()},
      printable(value), aside && ' ', aside && make('small', {}, aside));
  }

  barCell(barred, row, most, total) {
    const value = barred.of(row), bar = make('i', {className: barred.tone?.(row) ?? ''});
    bar.style.width = value ? `max(1px, (100% - 52px) * ${value / most})` : '0';
    return make('td', {className: 'share'},
      make('div', {}, make('span', {}, showShare(value, total)), bar));
  }

  makePickable(line, row) {
    line.tabIndex = 0;
    // Dragging over a name to copy it ends in a click, which must not pick the row.
    line.onclick = () => line.contains(getSelection().anchorNode) && !getSelection().isCollapsed ||
      this.pick(row);
    line.onkeydown = event => {
      const act = {
        Enter: () => this.pick(row), ' ': () => this.pick(row),
        ArrowDown: () => line.nextSibling?.focus(), ArrowUp: () => line.previousSibling?.focus(),
      }[event.key];
      if (act) event.preventDefault();
      act?.();
    };
  }

  markChosen() {
    for (const [line, row] of this.lines) line.classList.toggle('chosen', this.isChosen(row));
  }

  matching() {
    const query = address.get(`${this.key}.filter`).toLowerCase();
    return !query ? this.rows : this.rows.filter(row => this.columns.some(({text, of, full}) =>
      text && `${of(row)} ${full?.(row) ?? ''}`.toLowerCase().includes(query)));
  }

  draw() {
    const showsMinor = address.flag(`${this.key}.all_columns`), rows = this.matching();
    this.columns.forEach((column, i) => Object.assign(this.heads[i], {
      hidden: column.minor && !showsMinor || Boolean(column.hidden?.()),
      ariaSort: column !== this.sorted ? null : this.rising ? 'ascending' : 'descending',
    }));
    const columns = this.columns.filter((_, i) => !this.heads[i].hidden);
    const barred = this.sorted.adds ? this.sorted : this.usualBar;
    const most = barred && largest(rows, barred.of);
    const total = barred && (barred.total?.() ?? sum(this.rows, barred.of));
    if (barred) this.barHead.textContent = `${SHARE.title} of “${barred.title}”`;
    this.lines = new Map(rows.slice(0, this.limit).map(row => {
      const line = make('tr', {}, columns.map(column => this.cell(column, row)),
        barred && this.barCell(barred, row, most, total));
      if (this.pick) this.makePickable(line, row);
      return [line, row];
    }));
    this.body.replaceChildren(...this.lines.keys());
    if (this.isChosen) this.markChosen();
    this.more.hidden = rows.length <= this.limit;
    this.rest.hidden = rows.length > 0 && this.more.hidden;
    this.count.textContent =
      rows.length ? `${showCount(this.limit)} of ${showCount(rows.length)} rows` : 'None';
  }
}

// A column that shows a row's name with its file and line beside it. `prefix`, such as "caller_",
// begins the keys of all three in the row.
function nameColumn(part, column, prefix = '') {
  const where = row => [row[`${prefix}file`] ?? '', row[`${prefix}line`]];
  return {...column, text: true, of: row => row[`${prefix}name`],
    aside: row => part.place(...where(row)), full: row => fullPlace(...where(row))};
}

function figureColumn(part, column) {
  return {...column, of: row => row[column.name] ?? 0,
    adds: column.kind === 'sum' && !column.overlaps,
    // Folding does not always leave a function's own part known for each of its callers.
    show: (value, row) => column.probed && !(column.name in row) ||
      !value && row.caller_name && column.name === 'self_ns' ? '-'
      : part.showFigure(column, value, row[column.samples])};
}
