'use strict';
// The data, and how its names and figures are shown. All scripts share one scope. The titles and
// meanings of tables and figures come from the guide, which text reports share.

const savedText = document.getElementById('recording').textContent;
const recording = JSON.parse(savedText);
const guide = JSON.parse(document.getElementById('guide').textContent);
const {derived} = guide, {processes, settings} = recording;
const isDiff = recording.verb === 'diff';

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
const showShare = (part, whole) => (whole ? 100 * part / whole : 0).toFixed(1) + '%';

function showScaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit < units.length - 1; unit++) value /= step;
  const decimals = unit === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`;
}

const showTime = ns => showScaled(ns, 1000, ['ns', 'µs', 'ms', 's']);
const showBytes = bytes => showScaled(bytes, 1024, ['B', 'KiB', 'MiB', 'GiB', 'TiB']);

// A column's name gives its unit.
function shower(column) {
  return column.endsWith('_ns') ? showTime : column.endsWith('bytes') ? showBytes : showCount;
}

// As es_is_estimate() in recording.c has it, for a column of the guide.
const isEstimate = ({estimated, sample_worth}, value, samples = 0) => isDiff ? settings.estimated
  : estimated || samples > (sample_worth ? Math.floor(value / 100 / sample_worth) : 0);

function showFigure(column, value, samples) {
  const mark = value && isEstimate(column, value, samples) ? '~' : '';
  return mark + shower((guide.compared ?? column).name)(value);
}

const counted = (count, noun) => `${showCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const signed = (change, show) =>
  (change > 0 ? '+' : change < 0 ? '−' : '') + show(Math.abs(change));
const direction = change => change > 0 ? 'more' : change < 0 ? 'less' : '';
const showGrowth = (before, after) =>
  after && !before ? 'from 0' : signed(after - before, change => showShare(change, before));

const shortPaths = new Map(guide.paths);
const fullPlace = (file, line) => printable(file) + (file && line ? `:${line}` : '');
const place = (file, line) => fullPlace(shortPaths.get(file) ?? file, line);

function scatter(text, seed = 0) {
  let hash = seed;
  for (let i = 0; i < text.length; i++) {
    hash = Math.imul(hash ^ text.charCodeAt(i), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return (hash >>> 0) / 2 ** 32;
}

// Stands for something in the address. It is made of names, so it holds for a later page too.
function idOf(...names) {
  const text = names.join('\0');
  return [1, 2].map(seed => Math.floor(scatter(text, seed) * 36 ** 5).toString(36)).join('');
}

function card(id, {title, meaning}, controls, ...content) {
  return make('section', {id},
    make('div', {className: 'controls'}, make('h2', {}, title), controls),
    meaning && make('p', {className: 'note'}, meaning), ...content);
}

// What a mouse finds by resting on a heading, for the keyboard and for touch.
function glossary(columns) {
  const explained = columns.filter(({meaning}) => meaning);
  return explained.length && make('details', {className: 'glossary'},
    make('summary', {}, 'What the figures mean'),
    make('dl', {}, explained.flatMap(({title, meaning}) =>
      [make('dt', {}, title), make('dd', {}, meaning)])));
}

// The older way of copying also works on a page that is served without TLS.
function copyButton(element) {
  return make('button', {className: 'copy', onclick: () => {
    getSelection().selectAllChildren(element);
    document.execCommand('copy');
  }}, 'Copy name');
}

const tip = make('div', {id: 'tip', hidden: true});

// `describe` gives the lines for a mouse event, or nothing.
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
