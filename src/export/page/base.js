'use strict';
// The page's data, and how its names and figures are shown. All scripts share one scope.
//
// The data is in JSON elements, in pairs: a recording as evalsnoop saves it, and its guide, which
// gives the titles and meanings of its tables and columns. A recording of several verbs has a pair
// for each verb, called a part, and a pair for the whole, which has only a header. A recording of
// one verb has one pair, which serves both as its only part and as the whole.

const textOf = id => document.getElementById(id)?.textContent;
const hasParts = Boolean(textOf('whole'));

// A recording with its guide. Whatever draws a recording is given one of these.
class Part {
  constructor(recordingId, guideId) {
    this.savedText = textOf(recordingId);
    this.recording = JSON.parse(this.savedText);
    this.guide = JSON.parse(textOf(guideId));
    this.isDiff = this.recording.verb === 'diff';
    // The verb that took the measurements; for a diff, that of the two recordings compared.
    this.verb = this.isDiff ? this.recording.settings.verb : this.recording.verb;
    this.shortPaths = new Map(this.guide.paths);
  }

  // Whether libraries are folded into the user's own code. One switch serves the whole page.
  get isOwn() {
    return address.flag('own', this.guide.folding.own);
  }

  ownToggle() {
    return Object.assign(toggle('own', 'Own code', this.guide.folding.own),
      {title: 'Fold libraries into your own code that called them'});
  }

  get canFoldRows() {
    return Boolean(document.getElementById(`own-${this.verb}`));
  }

  // The rows of a table without stacks. `calls` has a second set, with its libraries folded.
  rows(name) {
    if (!this.isOwn || !this.canFoldRows) return this.recording[name];
    return (this.folded ??= JSON.parse(textOf(`own-${this.verb}`)))[name];
  }

  // Makes an element id or an address key unique, since parts have tables of the same name.
  id(name) {
    return hasParts ? `${this.verb}-${name}` : name;
  }

  // A figure is an estimate if its column always is, or if samples account for more than 1% of it.
  // This must agree with es_is_estimate(), which decides the same for text reports.
  isEstimate({estimated, sample_worth}, value, samples = 0) {
    return this.isDiff ? this.recording.settings.estimated
      : estimated || samples > (sample_worth ? Math.floor(value / 100 / sample_worth) : 0);
  }

  showFigure(column, value, samples) {
    const mark = value && this.isEstimate(column, value, samples) ? '~' : '';
    return mark + shower((this.guide.compared ?? column).name)(value);
  }

  // "file:line", with the path shortened as the guide says.
  place(file, line) {
    return fullPlace(this.shortPaths.get(file) ?? file, line);
  }
}

const parts = [new Part('recording', 'guide')];
for (let n = 2; textOf(`guide-${n}`); n++) parts.push(new Part(`recording-${n}`, `guide-${n}`));
const whole = hasParts ? new Part('whole', 'whole-guide') : parts[0];

// Strings among the children become text nodes, so a name is never read as markup.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(child => child));
  return element;
}

function printable(text) {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, character => {
    const code = character.codePointAt(0);
    if (character === '\n') return '\\n';
    return (code < 0x80 ? '\\x' : '\\u') + code.toString(16).padStart(code < 0x80 ? 2 : 4, '0');
  });
}

const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const weigher = ({columns: [first, second]}) => row => row[first] + (second ? row[second] : 0);
const largest = (items, of) => items.reduce((most, item) => Math.max(most, of(item)), 0);
const order = (a, b) => (a > b) - (a < b);

const showCount = new Intl.NumberFormat('en-US').format;
const showShare = (value, total) => (total ? 100 * value / total : 0).toFixed(1) + '%';

function showScaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const showTime = ns => showScaled(ns, 1000, ['ns', 'µs', 'ms', 's']);
const showBytes = bytes => showScaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);

// Returns the function that formats a column's values. The end of the column's name gives the unit.
function shower(column) {
  return column.endsWith('_ns') ? showTime : column.endsWith('bytes') ? showBytes : showCount;
}

const counted = (count, noun) => `${showCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const signed = (change, show) =>
  (change > 0 ? '+' : change < 0 ? '−' : '') + show(Math.abs(change));
const direction = change => change > 0 ? 'more' : change < 0 ? 'less' : '';
const showGrowth = (before, after) =>
  after && !before ? 'from 0' : signed(after - before, change => showShare(change, before));

const fullPlace = (file, line) => printable(file) + (file && line ? `:${line}` : '');

// Hashes text to a number from 0 up to 1.
function scatter(text, seed = 0) {
  let hash = seed;
  for (let i = 0; i < text.length; i++) {
    hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return (hash >>> 0) / 2 ** 32;
}

// A short id by which the address refers to a function, file or row. It is a hash of names and not
// a row number, so a link still works on the page of a later recording of the same program.
function idOf(...names) {
  const text = names.join('\0');
  return [1, 2].map(seed => Math.floor(scatter(text, seed) * 36 ** 5).toString(36)).join('');
}

function card(id, {title, meaning}, controls, ...content) {
  return make('section', {id},
    make('div', {className: 'controls'}, make('h2', {}, title), controls),
    meaning && make('p', {className: 'note'}, meaning), ...content);
}

// Repeats the tooltips of the column headings, which a keyboard or a touch screen cannot reach.
function glossary(columns) {
  const explained = columns.filter(({meaning}) => meaning);
  return explained.length && make('details', {className: 'glossary'},
    make('summary', {}, 'What the figures mean'),
    make('dl', {}, explained.flatMap(({title, meaning}) =>
      [make('dt', {}, title), make('dd', {}, meaning)])));
}

// Unlike navigator.clipboard, execCommand also works on a page that is served without TLS.
function copyButton(element) {
  return make('button', {className: 'copy', onclick: () => {
    getSelection().selectAllChildren(element);
    document.execCommand('copy');
  }}, 'Copy name');
}

const tip = make('div', {id: 'tip', hidden: true});

// Gives `element` a tooltip. `describe(event)` returns its lines, or nothing to hide it.
function explain(element, describe) {
  element.onmouseleave = () => { tip.hidden = true; };
  element.onmousemove = event => {
    const [title, ...lines] = describe(event) ?? [];
    tip.hidden = !title;
    tip.replaceChildren(make('b', {}, title), ...lines.map(line => make('div', {}, line)));
    const below = event.clientY + 18, fits = below + tip.offsetHeight < innerHeight;
    const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20);
    tip.style.left = `${Math.max(left, 0)}px`;
    tip.style.top = `${fits ? below : event.clientY - tip.offsetHeight - 10}px`;
  };
  return element;
}
