package runtime

// NoteDDL tells sessions and running queries that the catalog has been changed by other means than [Session.Run].
func (db *Database) NoteDDL() { db.catalogVersion.Add(1) }
