"""Every limit that a caller can meet. docs/api.md lists them for users."""

KIB = 1024
MIB = 1024 * KIB

KEY_BYTES = KIB
RECORD_BYTES = MIB  # a record's fields, as compact JSON
NESTING = 64  # arrays and objects inside one field's value
INCREMENT_DIGITS = 1000
IDEMPOTENCY_KEY_BYTES = 256
IDEMPOTENCY_SECONDS = 600

REQUEST_BYTES = 16 * MIB
REQUEST_HEAD_BYTES = 64 * KIB
BATCH_RECORDS = 10_000
MULTIGET_REPLY_BYTES = 32 * MIB

PAGE_RECORDS = 10_000
DEFAULT_PAGE_RECORDS = 100
PAGE_BYTES = 8 * MIB
PAGE_WORK = 50_000  # rows examined for one page; a large row counts once per KiB
SCAN_SEGMENTS = 4096

DEFAULT_PAGE_EVENTS = 1000
STREAM_WAIT_SECONDS = 60
DEFAULT_STREAM_WAIT_SECONDS = 5
INCLUDED_FIELDS = 100
INCLUDED_LENGTH = 4096
TABLE_SUBSCRIPTIONS = 32
REGION_SUBSCRIPTIONS = 1024
TOKENS = 1000
TOKEN_GRANTS = 100
QUOTA_BYTES = 2**53
TOKEN_RATE = 10**9
RECORDS_A_REQUEST = 100  # of a batch, which count as one request against a token's rate

TABLE_NAME_LENGTH = 64
TABLE_SHARDS = 4096
REGION_SHARDS = 100_000
UNITS = 64
STANDBYS = 4  # of one unit, or of the namenode
SHARD_OPERATIONS = 64  # splits, merges and moves under way
REGIONS = 8
REGION_NAME_LENGTH = 32
CLOCK_SKEW_SECONDS = 5  # a clock that is further ahead is reported, and not followed

# The DFS.
NAME_BYTES = 255
PATH_BYTES = 8000
PATH_DEPTH = 1000
OWNER_LENGTH = 255
DEFAULT_BLOCK_BYTES = 128 * MIB
SMALLEST_BLOCK_BYTES = MIB
LARGEST_BLOCK_BYTES = 4096 * MIB
FILE_BLOCKS = 100_000
DEFAULT_REPLICATION = 3
REPLICATION = 512
DIRECTORY_ENTRIES = 1024 * 1024
LISTING_ENTRIES = 1000  # in one page
LEASES = 10_000
DATANODES = 256
DFS_CONNECTIONS = 2000  # for each server
TRANSFERS = 64  # uploads and downloads that one datanode serves at once
TRANSFER_STALLED_SECONDS = 60.0

# A data call is answered within 10 s. The router retries for a while, its last attempt may take
# ATTEMPT_SECONDS, and the HTTP server answers for whatever is still stuck at CALL_SECONDS.
WRITE_WAIT_SECONDS = 3.5
RETRY_SECONDS = 3.5
ATTEMPT_SECONDS = 4.5
CALL_SECONDS = 9.0
ADMIN_SECONDS = 20.0
OPERATION_SECONDS = 3600.0  # that a call waits for a move or a drain, which then goes on without it

# Per process.
CONNECTIONS = 10_000
BUFFERED_BYTES = 128 * MIB  # request bodies and unsent replies
STALLED_SECONDS = 10.0  # a request or reply that has stopped moving
IDLE_SECONDS = 75.0
