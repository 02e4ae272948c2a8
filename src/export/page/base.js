'use strict';
// The data, and how its names and figures are shown. All scripts share one scope.

const savedText = document.getElementById('recording').textContent;
const recording = JSON.parse(savedText);
const guide = JSON.parse(document.getElementById('guide').textContent);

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

const signed = (change, show) =>
  (change > 0 ? '+' : change < 0 ? '−' : '') + show(Math.abs(change));
const direction = change => change > 0 ? 'more' : change < 0 ? 'less' : '';

function showGrowth(before, after) {
  if (before !== after && !(before && after)) return before ? 'gone' : 'new';
  return signed(after - before, change => showShare(change, before));
}

function heading(name) {
  const words = name.replace(/_ns$/, '').replace('off_cpu', 'off-cpu').replaceAll('_', ' ');
  return words.replace(/\b(cpu|pid|tid)\b|^./g, part => part.toUpperCase());
}

const place = (file, line) => printable(file) + (file && line ? `:${line}` : '');

// The end of a path says the most.
const shortPlace = text => text.replace(/^.+\/([^/]+\/[^/]+)$/, '…/$1');

function card(id, title, controls, ...content) {
  return make('section', {id},
    make('div', {className: 'controls'}, make('h2', {}, title), controls), ...content);
}

function searchBox(placeholder, oninput) {
  const box = make('input', {type: 'search', placeholder, ariaLabel: placeholder});
  box.oninput = () => oninput(box.value.toLowerCase());
  return box;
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
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${fits ? below : event.clientY - tip.offsetHeight - 10}px`;
  };
  return element;
}
