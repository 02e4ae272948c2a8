// The cards for a recording of each instruction: the source, coloured by how well it specialises,
// the instructions that do so badly, and the files.

const WARM_UP = 16; // so few executions say nothing of how a line specialises
const slowOf = row => row.misses + row.unspecialised;
const keyOfFile = ({file, version}) => `${file}\0${version ?? ''}`;

// One entry for each version of each file. It and each of its `lines` has the sums of its sites,
// and as `adaptive` the executions of those that the interpreter tries to specialise.
function specialisingFiles({recording, guide}) {
  const files = new Map(), blank = () => ({count: 0, adaptive: 0, misses: 0, unspecialised: 0});
  for (const row of recording.sites) {
    const key = keyOfFile(row);
    if (!files.has(key)) {
      files.set(key, {...blank(), file: row.file, version: row.version, id: idOf(key),
        lines: new Map(), text: []});
    }
    const file = files.get(key);
    if (!file.lines.has(row.line)) file.lines.set(row.line, blank());
    const isSpecialised = row.opcode !== row.family && !row.opcode.startsWith('INSTRUMENTED_') &&
      Object.hasOwn(guide.specialising.families, row.family);
    for (const sums of [file, file.lines.get(row.line)]) {
      for (const name of ['count', 'misses', 'unspecialised']) sums[name] += row[name];
      sums.adaptive += isSpecialised ? row.count : row.unspecialised;
    }
  }
  for (const row of recording.source) {
    if (files.has(keyOfFile(row))) files.get(keyOfFile(row)).text[row.line - 1] = row.text;
  }
  return files;
}

// The share of a line's or a file's adaptive executions that took the fast way.
const fastShare = sums => sums.adaptive ? Math.max(0, 1 - slowOf(sums) / sums.adaptive) : null;
const showFast = share => share === null ? '' : showShare(share, 1);

// The hue tells how well a line specialises, and the strength how much it runs. So a line that ran
// too seldom to warm up stays pale.
function shadeOf(sums, most) {
  const bad = Math.min(1, 2 * (1 - fastShare(sums)));
  const strength = 45 * (Math.log1p(sums.adaptive) / Math.log1p(most)) ** 2;
  return `color-mix(in srgb, color-mix(in oklch, var(--slow) ${100 * bad}%, var(--fast)) ` +
    `${strength}%, transparent)`;
}

function specialisedListing(file, trouble) {
  const numbers = file.text.length ? Array.from(file.text, (_, i) => i + 1)
    : [...file.lines.keys()].filter(line => line).sort(order);
  const most = largest([...file.lines.values()], sums => sums.adaptive);
  const notes = new Map();
  for (const row of trouble.filter(other => keyOfFile(other) === keyOfFile(file))) {
    notes.set(row.line, [...notes.get(row.line) ?? [],
      `${printable(`${row.family} ${row.argument}`)}: ${row.advice}`]);
  }
  const body = make('tbody', {}, make('tr', {className: 'heads'},
    ['Opcodes', 'Misses', 'Fast', ''].map(title => make('td', {className: 'count'}, title)),
    make('td')));
  for (const number of numbers) {
    const sums = file.lines.get(number);
    const figures = sums ? [showCount(sums.count), sums.misses ? showCount(sums.misses) : '',
      sums.adaptive > WARM_UP ? showFast(fastShare(sums)) : ''] : ['', '', ''];
    const line = make('tr', {title: notes.get(number)?.join('\n') ?? ''},
      figures.map(figure => make('td', {className: 'count'}, figure)),
      make('td', {className: 'number'}, String(number)),
      make('td', {className: 'code'}, showCode(file.text[number - 1])));
    if (sums?.adaptive) line.style.background = shadeOf(sums, most);
    line.dataset.line = number;
    body.append(line);
  }
  return make('table', {className: 'source'}, body);
}

function specialisingCards(part, table) {
  const {trouble, problems} = part.guide.specialising, byKey = specialisingFiles(part);
  const hasText = file => Number(file.text.length > 0);
  const files = [...byKey.values()].sort((a, b) => hasText(b) - hasText(a) || b.count - a.count);
  const {source, chosen, choose} = chooserOfSource(part, files, {title: 'Source', meaning:
    'Green lines run in specialised form. Red ones miss, or do not specialise. Pale ones seldom run.'},
  file => ({
    note: file.adaptive ? `${showFast(fastShare(file))} of what can specialise ran fast` : '',
    problem: !hasText(file) && (Object.hasOwn(problems, file.version) ? problems[file.version]
      : 'that of a library is kept only with -f'),
    listing: specialisedListing(file, trouble),
  }));
  const column = name => table.columns.find(other => other.name === name);
  const figures = ['count', 'misses', 'unspecialised'].map(name => figureColumn(part, column(name)));
  const slow = {name: 'slow', title: 'Slow', of: slowOf, show: showCount,
    meaning: 'Executions that missed or were not specialised.'};
  const worst = new Table(part.id('trouble'), [
    {...nameColumn(part, column('name')), aside: row => `${part.place(row.file, row.line)} ` +
      showCode(byKey.get(keyOfFile(row)).text[row.line - 1]).trim()},
    {...column('opcode'), title: 'Instruction', text: true,
      of: row => `${row.family} ${row.argument}`}, slow, ...figures,
    {name: 'advice', title: 'What that usually means', text: true, of: row => row.advice},
  ], slow, {pick: row => choose(byKey.get(keyOfFile(row)), row.line), limit: 10});
  worst.setRows([...trouble]);
  const byFile = new Table(part.id('files'), [
    {...column('file'), text: true, of: ({file}) => part.place(file) || '<interpreter>',
      full: ({file}) => fullPlace(file)}, ...figures,
  ], figures[0], {pick: file => choose(file, null), isChosen: file => file === chosen(), limit: 8});
  byFile.setRows([...files]);
  return [source,
    trouble.length > 0 && card(part.id('trouble'), {
      title: 'Instructions that miss or do not specialise', meaning: 'Click one for its source.'},
    worst.controls(), worst.element, glossary(worst.columns)),
    card(part.id('files'), {title: 'Files', meaning: 'Click one for its source.'},
      byFile.controls(), byFile.element)];
}
