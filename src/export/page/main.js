// Puts the page together.

const TITLES = {
  profile: 'Where the time went',
  calls: 'Calls and their latencies',
  opcodes: 'Which bytecodes ran',
  allocs: 'What was allocated',
  diff: `What changed between two ${recording.settings.verb} recordings`,
};
const MOST_TILES = 4, MOST_PROCESSES = 500;

const {processes, settings} = recording;
const losses = Object.entries(recording.lost);
const tables = guide.tables.filter(table => recording[table.name].length);
const command = printable(processes[0]?.command ?? '');

function header() {
  const started = recording.start_unix_ns && new Date(recording.start_unix_ns / 1e6).toISOString();
  const facts = [...new Set(processes.map(process => process.runtime)), recording.host,
    started && `${started.slice(0, 10)} ${started.slice(11, 19)} UTC`,
    processes.length === 1 && `PID ${processes[0].pid}`];
  return make('header', {},
    make('div', {className: 'brand'}, `evalsnoop ${recording.verb}`),
    make('h1', {}, TITLES[recording.verb] ?? heading(recording.verb)),
    (isDiff ? [['Before: ', settings.before_command], ['After: ', settings.after_command]] : [['', command]])
      .map(([label, text]) => make('div', {className: 'command'}, label + text)),
    make('div', {className: 'facts'},
      facts.filter(fact => fact).map(fact => make('span', {}, printable(fact))),
      !losses.length && make('span', {className: 'whole'}, '✓ Nothing was lost')));
}

const tile = (title, figure, className = '') =>
  make('div', {className: 'tile'}, title, make('b', {className}, figure));

function diffTiles() {
  const {before, after} = settings, show = showerOf(), tone = direction(after - before);
  return [tile(`${heading(settings.weight)} before${settings.normalize ? ', scaled' : ''}`, show(before)),
    tile(`${heading(settings.weight)} after`, show(after)),
    tile('Change', signed(after - before, show), tone),
    tile('Percent', showGrowth(before, after), tone)];
}

function totalTiles() {
  const [table] = tables, rows = table ? recording[table.name] : [];
  // Other times of functions overlap, so their sums mean nothing.
  const telling = ({name}) => table.name !== 'functions' || name === 'calls' || name === 'self_ns';
  return [...(table ? weightsInUse(table).filter(telling) : []).slice(0, MOST_TILES).map(weight =>
    tile(heading(weight.name) + (weight.name.endsWith('_ns') ? ' time' : ''),
      shower(weight.name)(sum(rows, weigher(weight))))),
  table && tile(heading(table.name), showCount(rows.length)),
  processes.length > 1 && tile('Processes', showCount(processes.length)),
  tile('Traced for', showTime(recording.duration_ns))];
}

function lossCard() {
  return losses.length && make('section', {id: 'loss', role: 'alert'},
    make('h2', {}, 'Some data was lost'),
    make('ul', {}, losses.map(([reason, count]) => make('li', {},
      make('b', {}, showCount(count)), ` ${guide.losses[reason]} (${printable(reason)})`))));
}

function aboutCard() {
  const lines = [
    ...Object.entries(settings).map(([name, value]) => `${name}: ${JSON.stringify(value)}`),
    ...processes.slice(0, MOST_PROCESSES).map(({pid, runtime, command}) =>
      `PID ${pid} (${runtime}): ${command}`)];
  if (processes.length > MOST_PROCESSES) lines.push(`and ${processes.length - MOST_PROCESSES} more`);
  return make('section', {}, make('details', {}, make('summary', {}, 'Settings and processes'),
    lines.map(line => make('div', {className: 'command'}, printable(line)))));
}

function download() {
  const href = URL.createObjectURL(new Blob([savedText], {type: 'application/json'}));
  make('a', {href, download: `${recording.verb}.json`}).click();
}

document.title = `${command || recording.host} · evalsnoop ${recording.verb}`;
document.body.append(make('main', {},
  header(),
  make('div', {className: 'tiles'}, isDiff ? diffTiles() : totalTiles()),
  lossCard(),
  tables.sort((a, b) => hasStacks(b) - hasStacks(a)).flatMap(cardsOf),
  !tables.length && make('section', {}, 'Nothing was recorded.'),
  aboutCard(),
  make('footer', {}, `Made by evalsnoop ${guide.release}`,
    make('button', {onclick: download}, 'Save as JSON'))), tip);
