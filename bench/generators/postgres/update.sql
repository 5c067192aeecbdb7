\set wanted :first_key + random(0, :records - 1)
-- pgbench has no random text, so 18 random digits make each value new.
\set digits random(100000000000000000, 999999999999999999)
UPDATE {table} SET {field} = :text || :digits WHERE key = :wanted RETURNING key \gset
\if :key != :wanted
DO 'BEGIN RAISE ''an update changed the wrong key''; END';
\endif
