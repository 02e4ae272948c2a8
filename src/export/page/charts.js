// The heat map of which opcode follows which, latency histograms, and memory over time.

const HEAT_SIDE = 20;
const HEAT_RANGE = 1000; // shades are logarithmic, and span counts that differ by this factor

function heatMap(pairs) {
  const counts = new Map(), heat = new Map();
  const add = (map, key, count) => map.set(key, (map.get(key) ?? 0) + count);
  for (const {first, second, count} of pairs) {
    add(counts, `${first}\0${second}`, count);
    add(heat, first, count);
    add(heat, second, count);
  }
  const names = [...heat.keys()].sort((a, b) => heat.get(b) - heat.get(a)).slice(0, HEAT_SIDE);
  const most = largest([...counts.values()], count => count), total = sum(pairs, row => row.count);

  const cell = (first, second) => {
    const count = counts.get(`${first}\0${second}`) ?? 0;
    const element = make('div', {className: 'cell'});
    const shade = Math.max(0.1, 1 + Math.log(count / most) / Math.log(HEAT_RANGE));
    if (count) {
      element.style.background = `color-mix(in srgb, var(--accent) ${100 * shade}%, var(--hover))`;
    }
    return explain(element, () => [printable(`${first} → ${second}`),
      `${counted(count, 'time')}, ${showShare(count, total)} of all pairs`]);
  };
  const grid = make('div', {className: 'heat'}, make('div'),
    names.map(name => make('div', {className: 'column'}, make('span', {}, printable(name)))),
    names.flatMap(first => [make('div', {className: 'row'}, printable(first)),
      ...names.map(second => cell(first, second))]));
  grid.style.gridTemplateColumns = `max-content repeat(${names.length}, minmax(16px, 56px))`;
  const longest = Math.min(40, largest(names, name => name.length));
  grid.style.setProperty('--labels', `${2 + longest * Math.sin(55 * Math.PI / 180)}ch`);
  return make('div', {className: 'scroll'}, grid);
}

// Adds the empty bins, which a recording leaves out. Bins are 1 ns wide up to 16 ns; from there on,
// each range from one power of two to the next is split into eight.
function withGaps(bins) {
  const counts = new Map(bins.map(bin => [bin.min_ns, bin.count])), all = [];
  for (let from = bins[0].min_ns, width = 1; from <= bins.at(-1).min_ns; from += width) {
    while (from >= width * 16) width *= 2;
    all.push({from, below: from + width, count: counts.get(from) ?? 0});
  }
  return all;
}

const MOST_BARS = 96;

function histogram(recorded) {
  let bins = withGaps(recorded);
  while (bins.length > MOST_BARS) {
    bins = bins.flatMap((bin, i, all) => i % 2 ? [] : {
      from: bin.from, below: (all[i + 1] ?? bin).below, count: bin.count + (all[i + 1]?.count ?? 0),
    });
  }
  const most = largest(bins, bin => bin.count), total = sum(bins, bin => bin.count);
  const bar = ({from, below, count}) => {
    const fill = make('i');
    fill.style.height = count ? `max(2px, ${100 * count / most}%)` : '0';
    return explain(make('div', {}, fill), () => [`${showTime(from)} to ${showTime(below)}`,
      `${showCount(count)} of ${showCount(total)}, ${showShare(count, total)}`]);
  };
  const steps = [6, 5, 4, 3, 2].find(n => bins.length % n === 0 || bins.length > 8 * n) ?? 1;
  const ticks = Array.from({length: steps + 1}, (_, i) =>
    bins[Math.round(i * bins.length / steps)]?.from ?? bins.at(-1).below);
  return [make('div', {className: 'bins'}, bins.map(bar)),
    make('div', {className: 'axis note'}, ticks.map(ns => make('span', {}, showTime(ns))))];
}

// Draws an SVG element. Its attributes, unlike those of HTML, are not properties.
function draw(tag, attributes, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// The held and the resident bytes of one process over time. `steps` are its rows of `levels`.
function levelChart(steps, peak) {
  steps.sort((a, b) => a.time_ns - b.time_ns);
  const start = steps[0].time_ns, length = steps.length > 1 ? steps[1].time_ns - start : 1e6;
  const span = steps.at(-1).time_ns + length - start;
  const most = largest(steps, step => Math.max(step.held_bytes, step.resident_bytes ?? 0));
  const unit = 2 ** Math.ceil(Math.log2(Math.max(most, 1024) / 6));
  const rules = Math.floor(most / unit) + 1;
  const x = ns => 100 * (ns - start) / span, y = bytes => 100 - 100 * bytes / (rules * unit);

  const held = steps.map(step => `V${y(step.held_bytes)}H${x(step.time_ns + length)}`).join('');
  const readings = steps.filter(step => step.resident_bytes);
  const resident =
    readings.map(step => `${x(step.time_ns + length / 2)},${y(step.resident_bytes)}`);
  const plot = draw('svg', {viewBox: '0 0 100 100', preserveAspectRatio: 'none', role: 'img',
    'aria-label': 'Held and resident bytes over time'},
  ...peak.peak_bytes ? [draw('path', {class: 'peak', d: `M${x(peak.time_ns)},0V100`})] : [],
  draw('path', {class: 'held', d: `M0,100${held}V100`}),
  draw('polyline', {class: 'resident', points: [...resident.slice(0, 1), ...resident].join(' ')}));
  explain(plot, ({clientX}) => {
    const {left, width} = plot.getBoundingClientRect();
    const ns = start + span * (clientX - left) / width;
    const step = steps.findLast(({time_ns}) => time_ns <= ns) ?? steps[0];
    const reading = readings.findLast(({time_ns}) => time_ns <= ns);
    return [`After ${showTime(step.time_ns)}`, `Held: ~${showBytes(step.held_bytes)}`,
      ...reading ? [`Resident: ${showBytes(reading.resident_bytes)}`] : []];
  });
  const labels = (count, show) => Array.from({length: count}, (_, i) => make('span', {}, show(i)));
  return [
    make('div', {className: 'plot'},
      make('div', {className: 'rules note'}, labels(rules, i => showBytes((rules - i) * unit))),
      plot),
    make('div', {className: 'axis note'}, labels(5, i => showTime(start + i * span / 4)))];
}

// The card of `allocs --peak`. It begins with the process whose peak was highest.
function levelsCard(part) {
  const {peaks, levels, processes} = part.recording, id = part.id('levels'), key = `${id}.process`;
  const table = name => part.guide.tables.find(other => other.name === name);
  const commands = new Map(processes.map(({id, command}) => [id, printable(command)]));
  const chosen = () => peaks.find(row => `${row.process}` === address.get(key)) ?? peaks[0];
  const columns = [...columnsOf(part, table('peaks')).filter(({minor}) => !minor),
    {name: 'command', title: 'Command', text: true, of: row => commands.get(row.process) ?? ''}];
  const list = new Table(part.id('peaks'), columns, columns.find(({name}) => name === 'peak_bytes'),
    {pick: row => address.set({[key]: `${row.process}`}), isChosen: row => row === chosen(),
      limit: ROWS_OF_A_PANE});
  list.setRows([...peaks]);
  const chart = make('div', {className: 'levels'});
  address.follow(() => [chosen()], peak => {
    const steps = levels.filter(step => step.process === peak.process);
    chart.replaceChildren(...steps.length ? levelChart(steps, peak) : []);
  });
  const legend = make('span', {className: 'key'}, make('i', {className: 'held'}), 'Held',
    make('i', {className: 'resident'}), 'Resident');
  return card(id, table('levels'), legend, chart, list.element, glossary(columns));
}
