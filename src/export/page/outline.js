// The cards of a dump. The guide has its outline: sections of blocks, each of which stands for the
// threads, tasks or greenlets that have one stack. A block's depth is its level in the tree.

const FIRST_BLOCKS = 200;

function outlineBlock({depth, heading, notes, frames}) {
  const rows = frames.map(({name, where, full, source}) => make('tr', {},
    make('td', {}, printable(name)),
    make('td', {className: 'where', title: printable(full)}, printable(where)),
    make('td', {className: 'code'}, showCode(source))));
  const block = make('details', {open: true}, make('summary', {}, printable(heading)),
    notes.map(note => make('p', {className: 'note'}, printable(note))),
    make('div', {className: 'scroll'},
      make('table', {className: 'source'}, make('tbody', {}, rows))));
  block.style.marginLeft = `${depth * 18}px`;
  return block;
}

function outlineCard(part, {name, title, meaning, warnings, blocks}, index) {
  const id = part.id(`${name}-${index + 1}`), list = make('div');
  const words = blocks.map(({heading, notes, frames}) => [heading, ...notes,
    ...frames.flatMap(({name, full, source}) => [name, full, source])].join(' ').toLowerCase());
  let limit = FIRST_BLOCKS;
  const more = make('button', {onclick: () => { limit += FIRST_BLOCKS; draw(); }}, 'Show more');
  const draw = () => {
    const query = address.get(`${id}.filter`).toLowerCase();
    const matching = blocks.filter((_, i) => words[i].includes(query));
    // Without its parents, a block's indent would put it under the wrong one.
    list.replaceChildren(...matching.slice(0, limit)
      .map(block => outlineBlock(query ? {...block, depth: 0} : block)));
    more.hidden = matching.length <= limit;
  };
  address.follow(() => [address.get(`${id}.filter`)], draw);
  return card(id, {title: printable(title), meaning}, searchBox(`${id}.filter`, 'Filter stacks'),
    make('div', {className: 'outline'},
      warnings.map(text => make('p', {className: 'problem', role: 'alert'}, printable(text))),
      list, more));
}

const outlineCards = part =>
  part.guide.outline.map((section, index) => outlineCard(part, section, index));
