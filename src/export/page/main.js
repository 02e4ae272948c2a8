// Puts the page together: the header of the whole, the tiles and cards of each part, and a footer.

const MOST_PROCESSES = 500;

const command = printable(whole.recording.processes[0]?.command ?? '');
const lossesOf = ({guide}) =>
  Object.entries(guide.losses).map(([reason, words]) => `${words} (${reason})`);

function titleOf({isDiff, verb, guide}) {
  if (!isDiff) return guide.title ?? `The ${verb}`;
  if (!hasParts) return `What changed between two recordings of ${verb}`;
  return verb ? 'What changed' : 'What changed between two recordings'; // the whole has no verb
}

function header() {
  const {recording, isDiff} = whole, {processes, settings} = recording;
  const started = recording.start_unix_ns && new Date(recording.start_unix_ns / 1e6).toISOString();
  const services = new Set(processes.map(({service}) => service));
  const facts = [services.size === 1 && processes[0].service && `Service ${processes[0].service}`,
    ...new Set(processes.map(process => process.runtime)), recording.host,
    started && `${started.slice(0, 10)} ${started.slice(11, 19)} UTC`,
    processes.length === 1 && `PID ${processes[0].pid}`];
  const commands =
    isDiff ? [`Before: ${settings.before_command}`, `After: ${settings.after_command}`]
      : services.size > 1 && serviceNames.length > 1 ? [] : [command];
  const lostSome = [whole, ...parts].some(part => lossesOf(part).length);
  return make('header', {},
    make('div', {className: 'brand'}, `evalsnoop ${recording.verb}`),
    make('h1', {}, titleOf(whole)),
    commands.map(text => make('div', {className: 'command'}, text)),
    make('div', {className: 'facts'},
      facts.filter(fact => fact).map(fact => make('span', {}, printable(fact))),
      !lostSome && make('span', {className: 'whole'}, '✓ Nothing was lost')));
}

const tile = ({amount, words, meaning, tone = ''}) => make('div', {className: 'tile'},
  make('b', {className: tone}, amount), words, meaning && make('small', {}, meaning));

function diffTiles(part) {
  const {before, after, samples, normalize} = part.recording.settings;
  const {compared, derived} = part.guide, tone = direction(after - before);
  const side = (value, words, count) => ({amount: part.showFigure(compared, value),
    words: `${compared.title} ${words}`, meaning: count && `From ${counted(count, 'sample')}.`});
  return [side(before, normalize ? 'before, scaled' : 'before', samples?.[0]),
    side(after, 'after', samples?.[1]),
    {amount: signed(after - before, shower(compared.name)), words: derived.change.title, tone},
    {amount: showGrowth(before, after), words: derived.percent.title, tone}];
}

function totalTiles(part) {
  const {processes, duration_ns} = part.recording, {headlines} = part.guide;
  return [...headlines.map(figure => ({...figure, amount: part.showFigure(figure, figure.total)})),
    ...processes.length > 1 ? [{amount: showCount(processes.length), words: 'processes'}] : [],
    {amount: showTime(duration_ns), words: part.guide.outline ? 'to read' : 'traced'}];
}

const banner = (id, heading, items) => items.length && make('section',
  {id, className: 'banner', role: 'alert'}, make('h2', {}, heading),
  make('ul', {}, items.map(item => make('li', {}, printable(item)))));

const endingBanner = ({guide: {ending}}) =>
  banner('ending', 'The run did not end well', ending ? [`The ${ending}.`] : []);

const narrowingBanner = part => banner(part.id('narrowed'), 'Only some functions are shown',
  part.guide.narrowing ? [part.guide.narrowing] : []);

// The tiles, banners and cards of a part.
function contentOf(part) {
  const {recording, guide, isDiff} = part;
  const tables = guide.tables.filter(table => recording[table.name].length);
  return [make('div', {className: 'tiles'}, (isDiff ? diffTiles : totalTiles)(part).map(tile)),
    banner(part.id('loss'), 'Some data was lost', lossesOf(part)),
    banner(part.id('note'), 'Not everything could be counted',
      recording.note ? [recording.note] : []),
    narrowingBanner(part),
    part === whole && endingBanner(whole),
    banner(part.id('doubts'), 'The two runs are not alike',
      isDiff ? recording.settings.warnings : []),
    recording.peaks?.length && levelsCard(part),
    ...guide.outline ? outlineCards(part) :
      tables.sort((a, b) => hasStacks(b) - hasStacks(a)).flatMap(table => cardsOf(part, table)),
    !tables.length && make('section', {id: part.id('empty')}, 'Nothing was recorded.')];
}

const articleOf = part => make('article',
  {id: `part-${part.verb}`, className: 'part', tabIndex: -1},
  make('h2', {}, titleOf(part), make('span', {className: 'brand'}, printable(part.verb))),
  contentOf(part));

// The focus goes along, so that Tab and Escape act on the part that is now on the screen.
function jumpTo(verb) {
  const article = document.getElementById(`part-${verb}`);
  article?.focus({preventScroll: true});
  article?.scrollIntoView();
}

// A plain link to the part's id would replace the address's fragment, which holds the view.
// So the part is one more value in that fragment.
function linkTo(part) {
  const link = make('a', {title: titleOf(part)}, printable(part.verb));
  address.follow(() => [address.linkWith('part', part.verb)], href => { link.href = href; });
  link.onclick = event => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return; // for a new tab or window
    event.preventDefault();
    address.set({part: part.verb});
    jumpTo(part.verb);
  };
  return link;
}

const allParts = () => [make('nav', {ariaLabel: 'Parts'}, parts.map(linkTo)),
  endingBanner(whole), narrowingBanner(whole), ...parts.map(articleOf)];

function aboutCard() {
  const {processes} = whole.recording;
  const settingsOf = ({recording}, prefix = '') => Object.entries(recording.settings)
    .map(([name, value]) => `${prefix}${name}: ${JSON.stringify(value)}`);
  const lines = [
    ...settingsOf(whole),
    ...hasParts ? parts.flatMap(part => settingsOf(part, `${part.verb} · `)) : [],
    ...processes.slice(0, MOST_PROCESSES).map(({pid, runtime, command, service}) =>
      `PID ${pid} (${runtime})${service ? ` of ${service}` : ''}: ${command}`)];
  const unlisted = processes.length - MOST_PROCESSES;
  if (unlisted > 0) lines.push(`and ${showCount(unlisted)} more`);
  return make('section', {}, make('details', {}, make('summary', {}, 'Settings and processes'),
    lines.map(line => make('div', {className: 'command'}, printable(line)))));
}

// The saved texts are joined as they are, because parsing rounds integers above 2 ** 53.
function savedText() {
  if (!hasParts) return whole.savedText;
  const unclosed = whole.savedText.trimEnd().slice(0, -1);
  return `${unclosed},"parts":[${parts.map(part => part.savedText.trimEnd()).join(',')}]}\n`;
}

function download() {
  const href = URL.createObjectURL(new Blob([savedText()], {type: 'application/json'}));
  make('a', {href, download: `${whole.recording.verb}.json`}).click();
}

document.title = `${command || whole.recording.host} · evalsnoop ${whole.recording.verb}`;
document.body.append(make('main', {},
  header(),
  servicesCard(),
  hasParts ? allParts() : contentOf(whole),
  aboutCard(),
  make('footer', {}, `Made by evalsnoop ${whole.guide.release}. ~ marks an estimate.`,
    make('button', {onclick: download}, 'Save as JSON'))), tip);

// A link opens at the part that it names, once the flame graphs above it have been drawn and so
// have their heights. After a reload or Back, the browser restores the scroll position itself.
if (hasParts && performance.getEntriesByType('navigation')[0]?.type === 'navigate') {
  requestAnimationFrame(() => setTimeout(() => jumpTo(address.get('part'))));
}
