// The package's types as a flat list of facts, such as `softmax() takes 1 argument(s)`. Adding a
// member, an optional parameter or a choice only adds facts; any other change takes one away.

import { join } from 'node:path';
import ts from 'typescript';

/** Reads the source of the checkout at `root`, by the `paths` of its tsconfig. */
export function typeFacts(root) {
  const { config } = ts.readConfigFile(join(root, 'tsconfig.json'), ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const entries = Object.entries(options.paths).map(([name, [file]]) => [name, join(root, file)]);
  const program = ts.createProgram(
    entries.map(([, file]) => file),
    options,
  );
  const checker = program.getTypeChecker();
  const exported = entries.flatMap(([entry, file]) =>
    checker
      .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
      .map((alias) => ({ entry, name: alias.name, symbol: checker.getAliasedSymbol(alias) })),
  );
  const facts = new Set<string>();

  const isOurs = (symbol) =>
    symbol.declarations?.every((node) => !node.getSourceFile().fileName.includes('node_modules'));
  const isHidden = (node) =>
    node &&
    (ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private ||
      (node.name && ts.isPrivateIdentifier(node.name)) ||
      ts.getJSDocTags(node).some(({ tagName }) => tagName.text === 'internal'));

  /** `name` is the name of a library's type or of an export, which has its own facts. */
  function named(name, typeArguments, path, above) {
    facts.add(`${path}: ${name}`);
    typeArguments?.forEach((argument, at) => walk(argument, `${path}<${at}>`, above));
  }

  function walk(type, path, above = []) {
    const { aliasSymbol, symbol } = type;
    const isKnown = (candidate) =>
      candidate && (!isOurs(candidate) || exported.some((other) => other.symbol === candidate));
    if (above.includes(type)) return void facts.add(`${path}: itself`);
    const inside = [...above, type];
    const isTop = above.length === 0;
    if (type.isUnionOrIntersection()) {
      for (const member of type.types) walk(member, path, inside);
    } else if (!isTop && isKnown(aliasSymbol)) {
      named(aliasSymbol.name, type.aliasTypeArguments, path, inside);
    } else if (!(type.flags & ts.TypeFlags.Object)) {
      facts.add(`${path}: ${checker.typeToString(type)}`);
    } else if (checker.isTupleType(type)) {
      named('tuple', checker.getTypeArguments(type), path, inside);
    } else if (!isTop && isKnown(symbol) && !symbol.name.startsWith('__')) {
      const count = type.target?.typeParameters?.length ?? 0;
      named(symbol.name, count ? checker.getTypeArguments(type).slice(0, count) : [], path, inside);
    } else {
      members(type, path, inside);
    }
  }

  function members(type, path, above) {
    for (const base of (type.isClass() && type.getBaseTypes()) || [])
      facts.add(`${path} extends ${base.symbol.name}`);
    for (const member of type.getProperties()) {
      if (member.name === 'prototype' || isOurs(member) === false) continue;
      if (member.declarations?.every(isHidden)) continue;
      // A well-known symbol's inner name ends in a number that differs between programs.
      const memberPath = `${path}.${member.name.replace(/^__(@\w+)@\d+$/, '$1')}`;
      walk(checker.getTypeOfSymbol(member), memberPath, above);
      const isWritable = (node) =>
        ts.isSetAccessor(node) ||
        (!ts.isGetAccessor(node) &&
          !ts.isFunctionLike(node) &&
          !(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Readonly));
      if (member.declarations?.some(isWritable)) facts.add(`${memberPath} can be set`);
    }
    for (const index of checker.getIndexInfosOfType(type))
      walk(index.type, `${path}[${checker.typeToString(index.keyType)}]`, above);
    for (const call of type.getCallSignatures()) signature(call, `${path}()`, above);
    for (const call of type.getConstructSignatures()) signature(call, `${path}.new()`, above);
  }

  function signature(call, path, above) {
    if (isHidden(call.declaration)) return;
    for (let count = call.minArgumentCount; count <= call.parameters.length; count++)
      facts.add(`${path} takes ${count} argument(s)`);
    call.parameters.forEach((parameter, at) =>
      walk(checker.getTypeOfSymbol(parameter), `${path}[${at}]`, above),
    );
    walk(call.getReturnType(), `${path}=>`, above);
  }

  for (const { entry, name, symbol } of exported) {
    facts.add(`${entry} exports ${name}`);
    if (symbol.flags & ts.SymbolFlags.Value) walk(checker.getTypeOfSymbol(symbol), name);
    if (symbol.flags & ts.SymbolFlags.Type)
      walk(checker.getDeclaredTypeOfSymbol(symbol), `type ${name}`);
  }
  return [...facts];
}
