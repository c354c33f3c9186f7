// Reads a .coz file with the code of Coz's viewer, and prints a line for each point of its curves:
// target, progress point, speed-up and gain. Arguments: the viewer's profile.js and the file.
'use strict';
const fs = require('node:fs');
const vm = require('node:vm');

const Profile = vm.runInNewContext(`${fs.readFileSync(process.argv[2], 'utf8')}\nProfile`);
/** @type {(title: string, text: string) => never} */
const refuse = (title, text) => {
  throw new Error(`${title}: ${text}`);
};
const profile = new Profile(fs.readFileSync(process.argv[3], 'utf8'), null, null, null, refuse);

for (const target of profile.getSpeedupData(1)) {
  for (const point of target.progress_points) {
    for (const { speedup, progress_speedup: gain } of point.measurements) {
      console.log([target.name, point.name, speedup, gain.toFixed(3)].join('|'));
    }
  }
}
