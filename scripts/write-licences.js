// A bundled package travels without its folder, and esbuild keeps only the comments that say `@license`.

import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

const PACKAGE = /^[^:]*node_modules\/(@[^/]+\/)?[^/]+/;

/** Writes the licence of each package that these bundled files belong to. Packages with the same text share it. */
export function writeLicences(files, target) {
  const folders = new Set(files.flatMap((file) => PACKAGE.exec(file)?.[0] ?? []));
  const namesByText = new Map();
  for (const folder of [...folders].sort()) {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const text =
      readdirSync(folder)
        .filter((file) => /^(licen[cs]e|notice)/i.test(file))
        .map((file) => readFileSync(`${folder}/${file}`, 'utf8').trimEnd())
        .join('\n\n') || `Licensed under ${license}. The package holds no text of that licence.`;
    namesByText.set(text, [...(namesByText.get(text) ?? []), `${name} ${version}`]);
  }
  const sections = [...namesByText].map(([text, names]) => `${names.join('\n')}\n\n${text}\n`);
  const head = 'The files in this folder hold code from these packages.\n';
  writeFileSync(target, [head, ...sections].join(`\n${'='.repeat(80)}\n\n`));
}
