// The cards for a recording of how often each line ran: the chosen file's source, each file's
// coverage, and the hottest lines.

// One entry for each version of each file, with `counts` by line number. Its `text` is filled in
// only if the guide marks the file `shown`, which means that the source that ran was saved.
function coveredFiles({recording, guide}) {
  const key = ({file, version}) => `${file}\0${version ?? ''}`;
  const files = new Map(guide.files.map(file =>
    [key(file), {...file, id: idOf(key(file)), counts: new Map(), text: [], count: 0}]));
  for (const row of recording.lines) {
    const file = files.get(key(row));
    file.counts.set(row.line, (file.counts.get(row.line) ?? 0) + row.count);
    file.count += row.count;
  }
  for (const row of recording.source) {
    if (files.get(key(row))?.shown) files.get(key(row)).text[row.line - 1] = row.text;
  }
  return [...files.values()].map(file => {
    const ran = sum([...file.counts.values()], count => Number(count > 0));
    return {...file, ran, missed: file.counts.size - ran, coverage: ran / file.counts.size};
  });
}

// A file is `twinned` if the recording has another version of it under the same path.
const versionOf = file => file.twinned ? `version ${printable(file.version)}` : '';
const showCode = text => printable((text ?? '').replaceAll('\t', '    '));

// The source beside its counts. If there is no source, only the lines that have code are listed.
function annotated(file) {
  const numbers = file.shown ? Array.from(file.text, (_, i) => i + 1)
    : [...file.counts.keys()].sort(order);
  const most = Math.log1p(largest([...file.counts.values()], count => count));
  const body = make('tbody');
  for (const number of numbers) {
    const count = file.counts.get(number);
    const figure = make('td', {className: 'count'},
      count ? showCount(count) : count === 0 && 'missed');
    if (count) {
      figure.style.background =
        `color-mix(in srgb, var(--bar) ${8 + 42 * Math.log1p(count) / most}%, transparent)`;
    }
    const line = make('tr', {className: count === 0 ? 'missed' : ''}, figure,
      make('td', {className: 'number'}, String(number)),
      make('td', {className: 'code'}, showCode(file.text[number - 1])));
    line.dataset.line = number;
    body.append(line);
  }
  return make('table', {className: 'source'}, body);
}

// A card with the source of one of `files`, and the means to choose which. For a file, `present`
// gives a `note`, the `listing`, and the `problem` if there is no source.
function chooserOfSource(part, files, about, present) {
  const fileKey = part.id('source.file'), lineKey = part.id('source.line');
  const chosen = () => files.find(({id}) => id === address.get(fileKey)) ?? files[0];
  const chosenLine = () => Number(address.get(lineKey));
  const name = make('h3'), note = make('p', {className: 'note coverage'});
  const problem = make('p', {className: 'problem'});
  const listing = make('div', {className: 'listing', tabIndex: 0});
  address.follow(() => [chosen()], file => {
    const shown = present(file);
    name.textContent = printable(file.file);
    note.textContent = shown.note;
    problem.hidden = !shown.problem;
    problem.textContent = `No source: ${shown.problem}.`;
    listing.replaceChildren(shown.listing);
    listing.scrollTop = 0;
  });
  const mark = () => {
    listing.querySelector('.chosen')?.classList.remove('chosen');
    const line = listing.querySelector(`[data-line="${chosenLine()}"]`);
    line?.classList.add('chosen');
    if (line) listing.scrollTop = line.offsetTop - listing.clientHeight / 2;
  };
  address.follow(() => [chosen(), chosenLine()], mark);
  requestAnimationFrame(mark); // the listing cannot scroll until it is in the document
  const source = card(part.id('source'), about, copyButton(name), name, note, problem, listing);
  const choose = (file, line) => {
    address.set({[fileKey]: file.id, [lineKey]: line});
    source.scrollIntoView({block: 'nearest'});
  };
  return {source, chosen, choose};
}

function sourceCards(part, table) {
  const {derived} = part.guide;
  const files = coveredFiles(part).sort((a, b) => b.shown - a.shown || b.count - a.count);
  const about = part.guide.tables.find(({name}) => name === 'source');
  const {source, chosen, choose} = chooserOfSource(part, files, about, file => ({
    note: [`${showCount(file.ran)} of ${counted(file.counts.size, 'line')} ran ` +
      `(${showShare(file.ran, file.counts.size)})`, versionOf(file)]
      .filter(text => text).join(' · '),
    problem: !file.shown && (file.problem ?? 'that of a library is kept only with -f'),
    listing: annotated(file),
  }));
  const column = name => table.columns.find(other => other.name === name);
  const count = figureColumn(part, column('count'));
  const byFile = new Table(part.id('files'), [
    {...column('file'), text: true, of: ({file}) => part.place(file),
      full: ({file}) => fullPlace(file), aside: versionOf},
    figureColumn(part, derived.ran), figureColumn(part, derived.missed),
    {...derived.coverage, of: file => file.coverage, show: share => showShare(share, 1)},
    {...count, meaning: 'How often its lines ran, all together.'},
  ], count, {pick: file => choose(file, null), isChosen: file => file === chosen(), limit: 8});
  byFile.setRows([...files]);
  const byLine = new Table(part.id('lines'), [
    {...derived.line, text: true, of: ({file, line}) => part.place(file.file, line),
      full: ({file, line}) => fullPlace(file.file, line),
      aside: ({file, line}) => `${versionOf(file)} ${showCode(file.text[line - 1]).trim()}`.trim()},
    count], count, {pick: ({file, line}) => choose(file, line)});
  byLine.setRows(files.flatMap(file => [...file.counts].filter(([, times]) => times)
    .map(([line, times]) => ({file, line, count: times}))));
  return [source,
    card(part.id('files'), {title: 'Files', meaning: 'Click one for its source.'},
      byFile.controls(), byFile.element, glossary(byFile.columns)),
    card(part.id('lines'), table, byLine.controls(), byLine.element)];
}
