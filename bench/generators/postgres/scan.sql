\set start :first_key + random(0, :records - :longest_scan)
\set length random(1, :longest_scan)
\set key 0
-- aset keeps the last row. Keys are consecutive, so its key tells where the scan ended.
SELECT * FROM {table} WHERE key >= :start ORDER BY key LIMIT :length \aset
\if :key != :start + :length - 1
DO 'BEGIN RAISE ''a scan ended at the wrong key''; END';
\endif
