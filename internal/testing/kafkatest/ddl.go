package kafkatest

import "strings"

// DDL returns a CREATE TABLE over a JSON topic of this cluster. Each extra option is 'key'='value'.
func (c *Cluster) DDL(table, topic, columns string, options ...string) string {
	fixed := "'connector'='kafka', 'topic'='" + topic + "', 'format'='json'"
	return c.Table(table, columns, append([]string{fixed}, options...)...)
}

// LookupDDL returns a CREATE TABLE over a topic of JSON keys and values. The table has the topic's name.
func (c *Cluster) LookupDDL(topic, columns string, options ...string) string {
	fixed := "'connector'='upsert-kafka', 'topic'='" + topic + "', 'key.format'='json', 'value.format'='json'"
	return c.Table(topic, columns, append([]string{fixed}, options...)...)
}

// Table returns a CREATE TABLE that adds only the brokers to the options. With no columns it has no list of them.
func (c *Cluster) Table(table, columns string, options ...string) string {
	if columns != "" {
		table += " (" + columns + ")"
	}
	brokers := "'properties.bootstrap.servers'='" + c.Broker + "'"
	return "CREATE TABLE " + table + " WITH (" + strings.Join(options, ", ") + ", " + brokers + ")"
}
