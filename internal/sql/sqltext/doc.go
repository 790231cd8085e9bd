// Package sqltext splits SQL into tokens, and spells tokens again for an engine.
//
// Unless other Rules are named it reads by Hive's: single or double quotes make a string,
// a backslash escapes inside one, and back-quotes make a name.
//
// Start with [Rules.Scan], which finds the tokens of a text, and [Reader], with which the parsers of
// other packages walk over them. A statement that a client has sent is scanned by package parsed;
// this package is called directly for other text, such as a stored definition or a type's name.
package sqltext
