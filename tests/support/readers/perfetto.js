// Loads a trace into Perfetto's own trace processor, and prints the text in the first column of
// each row of a query: perfetto.js FOLDER_OF_PERFETTO TRACE SQL
'use strict';
const fs = require('fs'), path = require('path'), vm = require('vm');

const [folder, trace, sql] = process.argv.slice(2);

// Just enough of protocol buffers for the messages in Perfetto's trace_processor.proto.
const varint = n => n < 128 ? [n] : [n & 127 | 128, ...varint(n >>> 7)];
const number = (field, n) => Buffer.from([...varint(field << 3), ...varint(n)]);
const bytes = (field, ...parts) => {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([...varint(field << 3 | 2), ...varint(body.length)]), body]);
};

function within(message, wanted) {
  const found = [];
  let at = 0;
  const next = () => {
    let n = 0;
    for (let scale = 1; ; scale *= 128) {
      n += (message[at] & 127) * scale;
      if (message[at++] < 128) return n;
    }
  };
  while (at < message.length) {
    const tag = next(), size = next();
    if (tag === (wanted << 3 | 2)) found.push(message.subarray(at, at + size));
    if ((tag & 7) === 2) at += size;
  }
  return found;
}

// The engine expects to be a web worker.
const wasm = fs.readFileSync(path.join(folder, 'trace_processor.wasm'));
Object.assign(globalThis, {
  self: globalThis, importScripts() {}, location: {href: ''},
  XMLHttpRequest: class { response = wasm; open() {} send() {} },
});
console.log = console.warn = () => {};
vm.runInThisContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'));

const replies = [];
const port = {
  postMessage: data => replies.push(Buffer.from(data)),
  set onmessage(send) {
    const [APPEND, FINALIZE, QUERY] = [1, 2, 3];
    const requests = [[APPEND, bytes(101, fs.readFileSync(trace))], [FINALIZE],
      [QUERY, bytes(103, bytes(1, Buffer.from(sql)))]];
    requests.forEach(([method, ...rest], i) =>
      send({data: bytes(1, number(1, i + 1), number(2, method), ...rest)}));
    const messages = within(Buffer.concat(replies), 1);
    const results = messages.flatMap(message => within(message, 203));
    const errors = [...messages.flatMap(message => within(message, 201)), ...results]
      .flatMap(result => within(result, 2)).join('');
    if (errors) throw new Error(errors);
    const cells = results.flatMap(result => within(result, 3)).flatMap(batch => within(batch, 5));
    fs.writeFileSync(1, cells.join('').replaceAll('\0', '\n'));
  },
};
setTimeout(() => self.onmessage({data: port})); // once its promises have been kept
