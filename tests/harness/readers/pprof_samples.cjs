// Decodes a pprof file with the package pprof-format, and prints a line for each sample: its labels,
// its stack from the outside in, and its values. Arguments: the package's folder and the file.
'use strict';
const fs = require('node:fs');
const zlib = require('node:zlib');

/** @typedef {Record<string, any>} Message */

const { Profile } = require(process.argv[2]);
const compressed = new Uint8Array(fs.readFileSync(process.argv[3]));
const profile = Profile.decode(zlib.gunzipSync(compressed));

/** @type {(index: number) => string} */
const text = (index) => profile.stringTable.strings[index];
/** @type {(messages: Message[]) => (id: number) => Message} */
const byId = (messages) => {
  const table = new Map(messages.map((message) => [message.id, message]));
  return (id) => table.get(id) ?? { missing: id };
};
const locationOf = byId(profile.location);
const functionOf = byId(profile.function);
const mappingOf = byId(profile.mapping);
/** @type {(index: number) => string} */
const baseName = (index) => text(index).replace(/.*\//, '');

for (const sample of profile.sample) {
  const frames = [];
  for (const id of sample.locationId) {
    const { line: lines, mappingId } = locationOf(id);
    const module = mappingId ? baseName(mappingOf(mappingId).filename) : '';
    for (const { functionId, line } of lines) {
      const { name, filename } = functionOf(functionId);
      frames.unshift(`${module}!${text(name)}@${baseName(filename)}:${line}`);
    }
  }
  const words = [];
  for (const { key, str } of sample.label) words.push(`${text(key)}=${text(str)}`);
  words.push(frames.join(';'));
  for (const [index, { type, unit }] of profile.sampleType.entries()) {
    words.push(`${text(type)}/${text(unit)}=${sample.value[index]}`);
  }
  console.log(words.join(' '));
}
