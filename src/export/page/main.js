// Puts the page together.

const TITLES = {
  profile: 'Where the time went',
  calls: 'Calls and their latencies',
  opcodes: 'Which bytecodes ran',
  allocs: 'What was allocated',
  diff: `What changed between two ${recording.settings.verb} recordings`,
};
const COUNTED = {opcodes: 'Opcodes executed', types: 'Objects created'};
const MOST_TILES = 5, MOST_PROCESSES = 500;

const {processes, settings} = recording;
const losses = Object.entries(recording.lost);
const tables = guide.tables.filter(table => recording[table.name].length);
const command = printable(processes[0]?.command ?? '');

function header() {
  const started = recording.start_unix_ns && new Date(recording.start_unix_ns / 1e6).toISOString();
  const facts = [...new Set(processes.map(process => process.runtime)), recording.host,
    started && `${started.slice(0, 10)} ${started.slice(11, 19)} UTC`,
    processes.length === 1 && `PID ${processes[0].pid}`];
  const commands =
    isDiff ? [`Before: ${settings.before_command}`, `After: ${settings.after_command}`] : [command];
  return make('header', {},
    make('div', {className: 'brand'}, `evalsnoop ${recording.verb}`),
    make('h1', {}, TITLES[recording.verb] ?? heading(recording.verb)),
    commands.map(text => make('div', {className: 'command'}, text)),
    make('div', {className: 'facts'},
      facts.filter(fact => fact).map(fact => make('span', {}, printable(fact))),
      !losses.length && make('span', {className: 'whole'}, '✓ Nothing was lost')));
}

const tile = (title, figure, className = '') =>
  make('div', {className: 'tile'}, title, make('b', {className}, figure));

function diffTiles() {
  const {before, after} = settings, show = showerOf(), tone = direction(after - before);
  const weight = heading(settings.weight);
  return [tile(`${weight} before${settings.normalize ? ', scaled' : ''}`, show(before)),
    tile(`${weight} after`, show(after)),
    tile('Change', signed(after - before, show), tone),
    tile('Percent', showGrowth(before, after), tone)];
}

function totalTiles() {
  const [table] = tables;
  if (!table) return [];
  const rows = recording[table.name];
  const title = name => (name === 'count' && COUNTED[table.name]) ||
    heading(name) + (name.endsWith('_ns') ? ' time' : '');
  return [
    ...weightsInUse(table)
      .filter(({name}) => !overlaps(table, name) && !MINOR_COLUMNS.includes(name))
      .slice(0, MOST_TILES)
      .map(weight => tile(title(weight.name), shower(weight.name)(sum(rows, weigher(weight))))),
    !settings['per-process'] && tile(`Distinct ${table.name}`, showCount(rows.length)),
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
  const unlisted = processes.length - MOST_PROCESSES;
  if (unlisted > 0) lines.push(`and ${showCount(unlisted)} more`);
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
