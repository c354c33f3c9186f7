// Runs the WebAssembly build of Perfetto's trace processor with its RPC byte stream on stdin and
// stdout. The one argument is the folder that holds engine_bundle.js and the .wasm files.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');

const folder = process.argv[2];

/** The bundle fetches its .wasm file with a synchronous request. */
class FileRequest {
  /** @type {(method: string, url: string) => void} */
  open = (_method, url) => {
    this.response = fs.readFileSync(path.join(folder, path.basename(url)));
  };
  send() {}
}

// The bundle was built for a web worker, so it gets a context that looks like one.
/** @type {vm.Context} */
const worker = vm.createContext({
  WorkerGlobalScope: {},
  XMLHttpRequest: FileRequest,
  location: { href: 'file:///' },
  crypto: require('node:crypto').webcrypto,
  TextDecoder,
  Uint8Array,
  performance,
  setTimeout,
});
vm.runInContext('var self = globalThis', worker);
vm.runInContext(fs.readFileSync(path.join(folder, 'engine_bundle.js'), 'utf8'), worker);

/** @type {{postMessage: (reply: Uint8Array) => unknown, onmessage?: (event: {data: Buffer}) => void}} */
const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
process.stdin.on('data', (data) => port.onmessage?.({ data }));
