// Preloaded into the built program, this prints its commands and flags instead of running one.

import { createRequire } from 'node:module';

const { Command } = createRequire(process.argv[1])('commander');

function* factsOf(command, path) {
  const required = command.options.filter(({ mandatory }) => mandatory).map(({ long }) => long);
  yield `${path} needs the flags [${required}]`;
  const given = command.registeredArguments;
  for (let count = given.filter((one) => one.required).length; count <= given.length; count++)
    yield `${path} takes ${count} argument(s)`;
  if (given.at(-1)?.variadic) yield `${path} takes more arguments`;
  for (const option of command.options) {
    const value = option.required ? ' VALUE' : option.optional ? ' [VALUE]' : '';
    for (const flag of [option.short, option.long].filter(Boolean))
      yield `${path} ${flag}${value}${option.variadic ? '...' : ''}`;
    for (const choice of option.argChoices ?? []) yield `${path} ${option.long} ${choice}`;
    if (option.defaultValue !== undefined)
      yield `${path} ${option.long} defaults to ${option.defaultValue}`;
    if (option.envVar) yield `${path} ${option.long} defaults to $${option.envVar}`;
  }
  for (const below of command.commands) yield* factsOf(below, `${path} ${below.name()}`);
}

Command.prototype.parseAsync = async function () {
  console.log([...factsOf(this, this.name())].join('\n'));
};
