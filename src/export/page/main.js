// Puts the page together.

const MOST_PROCESSES = 500;

const losses = Object.entries(guide.losses);
const tables = guide.tables.filter(table => recording[table.name].length);
const command = printable(processes[0]?.command ?? '');
const title = isDiff ? `What changed between two recordings of ${settings.verb}`
  : guide.title ?? `The ${recording.verb}`;

function header() {
  const started = recording.start_unix_ns && new Date(recording.start_unix_ns / 1e6).toISOString();
  const facts = [...new Set(processes.map(process => process.runtime)), recording.host,
    started && `${started.slice(0, 10)} ${started.slice(11, 19)} UTC`,
    processes.length === 1 && `PID ${processes[0].pid}`];
  const commands =
    isDiff ? [`Before: ${settings.before_command}`, `After: ${settings.after_command}`] : [command];
  return make('header', {},
    make('div', {className: 'brand'}, `evalsnoop ${recording.verb}`),
    make('h1', {}, title),
    commands.map(text => make('div', {className: 'command'}, text)),
    make('div', {className: 'facts'},
      facts.filter(fact => fact).map(fact => make('span', {}, printable(fact))),
      !losses.length && make('span', {className: 'whole'}, '✓ Nothing was lost')));
}

const tile = ({amount, words, meaning, tone = ''}) => make('div', {className: 'tile'},
  make('b', {className: tone}, amount), words, meaning && make('small', {}, meaning));

function diffTiles() {
  const {before, after, samples} = settings, {compared} = guide, tone = direction(after - before);
  const side = (value, words, count) => ({amount: showFigure(compared, value),
    words: `${compared.title} ${words}`, meaning: count && `From ${counted(count, 'sample')}.`});
  return [side(before, settings.normalize ? 'before, scaled' : 'before', samples?.[0]),
    side(after, 'after', samples?.[1]),
    {amount: signed(after - before, shower(compared.name)), words: derived.change.title, tone},
    {amount: showGrowth(before, after), words: derived.percent.title, tone}];
}

const totalTiles = () => [
  ...guide.headlines.map(figure => ({...figure, amount: showFigure(figure, figure.total)})),
  ...processes.length > 1 ? [{amount: showCount(processes.length), words: 'processes'}] : [],
  {amount: showTime(recording.duration_ns), words: 'traced'}];

const banner = (id, heading, items) => items.length && make('section',
  {id, className: 'banner', role: 'alert'}, make('h2', {}, heading),
  make('ul', {}, items.map(item => make('li', {}, printable(item)))));

function banners() {
  return [
    banner('loss', 'Some data was lost', losses.map(([reason, words]) => `${words} (${reason})`)),
    banner('ending', 'The run did not end well', guide.ending ? [`The ${guide.ending}.`] : []),
    banner('doubts', 'The two runs are not alike', isDiff ? settings.warnings : [])];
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
  make('div', {className: 'tiles'}, (isDiff ? diffTiles() : totalTiles()).map(tile)),
  banners(),
  tables.sort((a, b) => hasStacks(b) - hasStacks(a)).flatMap(cardsOf),
  !tables.length && make('section', {id: 'empty'}, 'Nothing was recorded.'),
  aboutCard(),
  make('footer', {}, `Made by evalsnoop ${guide.release}. ~ marks an estimate.`,
    make('button', {onclick: download}, 'Save as JSON'))), tip);
