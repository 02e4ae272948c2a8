// A table that sorts and filters, and draws only as many rows as were asked for.
//
// A column is {title, of(row)}. One of text has `text`, and may have `aside(row)`. One of figures
// may have `show(value, row)`; `adds` if its values are shares of a total, which `whole()` can
// give; `tone(row)`, a class; and `minor` if it is shown only with `showsMinor`.

const FIRST_ROWS = 15, MORE_ROWS = 200;

class Table {
  constructor(columns, sorted, {rising = false, onpick = null} = {}) {
    Object.assign(this, {columns, sorted, rising, onpick, rows: [], query: ''});
    this.limit = FIRST_ROWS;
    this.barred = sorted.adds ? sorted : columns.find(({name}) => name === 'self_ns') ??
      columns.find(column => column.adds);
    this.filter = searchBox('Filter rows', query => { this.query = query; this.draw(); });
    this.element = make('div', {className: columns.length > 6 ? 'wide' : ''});
  }

  setRows(rows) {
    this.rows = rows;
    this.sort();
  }

  sort() {
    const {of} = this.sorted, sign = this.rising ? 1 : -1;
    this.rows.sort((a, b) => sign * order(of(a), of(b)));
    this.draw();
  }

  sortBy(column) {
    this.rising = column === this.sorted ? !this.rising : Boolean(column.text);
    this.sorted = column;
    if (column.adds) this.barred = column;
    this.sort();
  }

  pick(row) {
    this.chosen = row;
    this.onpick(row);
    this.draw();
  }

  matches(row) {
    return this.columns.some(({text, of, aside}) =>
      text && `${of(row)} ${aside?.(row) ?? ''}`.toLowerCase().includes(this.query));
  }

  headCell(column) {
    const cell = make('th', {className: column.text ? 'text' : ''},
      make('button', {onclick: () => this.sortBy(column)}, column.title));
    if (column === this.sorted) cell.ariaSort = this.rising ? 'ascending' : 'descending';
    return cell;
  }

  cell(column, row) {
    const value = column.of(row);
    if (!column.text) {
      return make('td', {className: column.tone?.(row) ?? ''}, (column.show ?? String)(value, row));
    }
    const aside = column.aside?.(row) ?? '';
    return make('td', {className: 'text', title: `${printable(value)} ${aside}`},
      printable(value), aside && make('small', {}, shortPlace(aside)));
  }

  barCell(row, most, whole) {
    const value = this.barred.of(row);
    const bar = make('i', {className: this.barred.tone?.(row) ?? ''});
    bar.style.width = value ? `max(1px, (100% - 52px) * ${value / most})` : '0';
    return make('td', {className: 'share'},
      make('div', {}, make('span', {}, showShare(value, whole)), bar));
  }

  draw() {
    const {barred} = this, columns = this.columns.filter(({minor}) => !minor || this.showsMinor);
    const rows = this.query ? this.rows.filter(row => this.matches(row)) : this.rows;
    const most = barred && largest(rows, barred.of);
    const whole = barred && (barred.whole?.() ?? sum(this.rows, barred.of));
    const line = row => make('tr',
      {className: row === this.chosen ? 'chosen' : '',
        onclick: this.onpick && (() => this.pick(row))},
      columns.map(column => this.cell(column, row)), barred && this.barCell(row, most, whole));
    const more = () => { this.limit += MORE_ROWS; this.draw(); };
    this.element.replaceChildren(
      make('div', {className: 'scroll'}, make('table', {className: this.onpick ? 'pickable' : ''},
        make('thead', {}, make('tr', {}, columns.map(column => this.headCell(column)),
          barred && make('th', {className: 'text'}, `Share of ${barred.title.toLowerCase()}`))),
        make('tbody', {}, rows.slice(0, this.limit).map(line)))),
      make('div', {className: 'rest note', hidden: rows.length && rows.length <= this.limit},
        rows.length ? [make('button', {onclick: more}, 'Show more'),
          `${showCount(this.limit)} of ${showCount(rows.length)} rows`] : 'No rows'));
  }
}
