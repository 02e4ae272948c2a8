// The card with the details of the row that was picked in a table: its name, a line of figures,
// and panes that each hold a chart or a small table.

const ROWS_OF_A_PANE = 5;

class Selection {
  // `key` is its key in the address. `fallback` is the id that is chosen if the address has none.
  constructor(key, fallback = '') {
    Object.assign(this, {key, fallback});
    this.name = make('h3');
    this.where = make('span', {className: 'where'});
    this.facts = make('div', {className: 'facts'});
    const close = () => address.set({[key]: fallback ? '' : null});
    this.panes = make('div', {className: 'panes'});
    this.element = make('section', {id: key.replace('.', '-'), className: 'selection'},
      make('div', {className: 'controls'},
        make('div', {className: 'named', ariaLive: 'polite'}, this.name, this.where),
        copyButton(this.name), make('button', {onclick: close}, 'Close')),
      this.facts, this.panes);
  }

  get id() {
    return address.get(this.key, this.fallback);
  }

  choose(id) {
    address.set({[this.key]: id});
    this.element.scrollIntoView({block: 'nearest'});
  }

  // Returns the new pane. A wide one takes the full width of the card.
  addPane(name, title, content, wide = false) {
    const pane = make('div', {className: `pane ${name}${wide ? ' whole-width' : ''}`},
      make('h4', {}, title), content);
    this.panes.append(pane);
    return pane;
  }

  // Adds a pane that holds a Table, and returns the Table.
  addTable(name, title, columns, sortedBy, pick) {
    const plain = columns.map(column => ({...column, adds: false}));
    const table = new Table(`${this.key}.${name}`, plain, plain[columns.indexOf(sortedBy)],
      {pick, limit: ROWS_OF_A_PANE});
    this.addPane(name, title, table.element);
    return table;
  }

  // `facts` are [column, text].
  show(name, where, facts) {
    this.element.hidden = false;
    this.name.textContent = name;
    this.where.textContent = where;
    this.facts.replaceChildren(...facts.map(([{title, meaning}, text]) =>
      make('span', {title: meaning ?? ''}, `${title} `, make('b', {}, text))));
  }
}
