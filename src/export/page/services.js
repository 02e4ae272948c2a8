// The card that lists the services, and the narrowing of the whole page to one of them.
//
// A row belongs to a service through its process, so a recording can be split only if it has kept
// its processes apart. The page of `serve` has them added together. Its guide brings the totals of
// each service instead, and the server makes the page of one on request.

const allProcesses = whole.recording.processes;
const serviceNames = [...new Set(allProcesses.map(({service}) => service).filter(name => name))];
const servedTotals = whole.guide.services;
const serviceById = new Map(allProcesses.map(({id, service}) => [id, service]));

const tablesOfProcesses = ({guide}) => guide.tables.filter(table => !table.of_files);
const canSplit = serviceNames.length > 1 && !servedTotals && !whole.isDiff &&
  parts.every(part => tablesOfProcesses(part).every(({name}) =>
    part.recording[name].every(row => row.process)));

// The service of a row, if there is more than one to tell apart.
const serviceOf = row =>
  serviceNames.length > 1 && !chosenService && serviceById.get(row.process) || '';

// Maps a service's name to its headlines: those of each part, with the totals of its own rows.
function headlinesByService() {
  if (servedTotals) return new Map(servedTotals.map(({name, headlines}) => [name, headlines]));
  const found = new Map(serviceNames.map(name => [name, []]));
  for (const {guide, recording} of canSplit ? parts : []) {
    for (const headline of guide.headlines) {
      found.forEach(list => list.push({...headline, total: 0}));
      for (const row of recording[headline.table]) {
        const own = found.get(serviceById.get(row.process))?.at(-1);
        if (own) own.total += row[headline.name] ?? 0;
      }
    }
  }
  return found;
}

const serviceHeadlines = headlinesByService();
const askedService = () =>
  canSplit && serviceNames.includes(address.get('service')) ? address.get('service') : '';
const chosenService = askedService();

function narrow({recording, guide, verb}) {
  const isOwn = row => serviceById.get(row.process) === chosenService;
  recording.processes = recording.processes.filter(({service}) => service === chosenService);
  for (const {name} of tablesOfProcesses({guide})) recording[name] = recording[name].filter(isOwn);
  guide.headlines = serviceHeadlines.get(chosenService)
    .filter(headline => headline.verb === verb && headline.total);
  guide.outline &&= guide.outline.filter(isOwn);
  if (guide.files) {
    const ran = new Set(recording.lines.map(({file}) => file));
    guide.files = guide.files.filter(({file}) => ran.has(file));
  }
}

// Every card is made from the recording once, so another choice makes the page anew.
if (chosenService) new Set([whole, ...parts]).forEach(narrow);
address.follow(() => [askedService()], name => name !== chosenService && location.reload());

// An empty name stands for all services.
function showService(name) {
  if (!servedTotals) return address.set({service: name || null});
  const query = new URLSearchParams(location.search);
  if (name) query.set('service', name);
  else query.delete('service');
  location.search = query;
}

// A column for each headline. Only the weightiest of each part shows at first.
function serviceFigures() {
  return parts.flatMap(part => {
    const {headlines, tables} = part.guide;
    const main = headlines.find(({table, name}) =>
      tables.find(other => other.name === table).rank === name) ?? headlines[0];
    return headlines.map(headline => ({
      name: `${part.verb}-${headline.table}-${headline.name}`, meaning: headline.meaning,
      title: hasParts ? `${part.verb}: ${headline.title}` : headline.title,
      minor: hasParts && headline !== main, isMain: headline === main, adds: true,
      // A service with no figure may be one that this verb could not count.
      show: value => value ? part.showFigure(headline, value) : '-',
      of: row => row.headlines.find(({verb, table, name}) =>
        verb === part.verb && table === headline.table && name === headline.name)?.total ?? 0,
    }));
  });
}

function serviceRows() {
  const rows = new Map([...serviceHeadlines].map(([name, headlines]) =>
    [name, {name, headlines, processes: 0, pods: new Set()}]));
  for (const {service, namespace, pod} of allProcesses) {
    const row = rows.get(service);
    if (row) row.processes++;
    if (row && pod) row.pods.add(`${namespace}/${pod}`);
  }
  return [...rows.values()];
}

function servicesCard() {
  const isNarrowed = chosenService ||
    servedTotals && new URLSearchParams(location.search).has('service');
  if (serviceHeadlines.size < 2 && !isNarrowed) return null;
  const canPick = canSplit || servedTotals, figures = canPick ? serviceFigures() : [];
  const podsOf = ({pods}) => printable([...pods].join(', '));
  const columns = [
    {name: 'name', title: 'Service', text: true, of: row => row.name, full: podsOf,
      aside: row => row.pods.size > 1 ? counted(row.pods.size, 'pod') : podsOf(row)},
    {name: 'processes', title: 'Processes', of: row => row.processes, show: showCount},
    ...figures];
  const table = new Table('services', columns, figures.find(({isMain}) => isMain) ?? columns[1],
    canPick ? {pick: ({name}) => showService(name), isChosen: ({name}) => name === chosenService}
      : {});
  table.setRows(serviceRows());
  const meaning = isNarrowed ? 'The rest of this page is of one service. Loss is that of all.'
    : canPick ? 'Choose a service to see the rest of this page for it alone.'
      : 'The figures below are of all these together. Record with --per-process to see each ' +
        'by itself, or choose one with --service.';
  return card('services', {title: 'Services', meaning},
    [isNarrowed && make('button', {onclick: () => showService('')}, 'All services'),
      ...table.controls()], table.element);
}
