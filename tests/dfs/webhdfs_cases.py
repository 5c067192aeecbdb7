"""WebHDFS requests, and what Apache HDFS answers. Sherpa must answer the same.

A line is `METHOD TARGET HOW... => STATUS EXPECTED...`, with words quoted as in a shell. A TARGET
is sent as written, under the case's own directory unless it starts with a slash, and with
`user.name=tester` added. `$` is that directory. A 307 is followed, and the last reply is judged.

HOW       body=TEXT, or body=@FROM:TO for that slice of some fixed random bytes
          chunked, expect (100-continue), eager (the namenode is sent the body too)
          eventually (asked again until it matches)
EXPECTED  an exception's name, then any words that its message must contain
          body=, as above
          NAME=A,B for the values of every JSON member whose dotted path ends in NAME, in order;
          * matches any text, EMPTY is the empty string, and `NAME=` means there is no such member

Where Sherpa differs on purpose, a line `sherpa => STATUS EXPECTED...` follows.
"""

CASES = {}

CASES["create"] = """
PUT f?op=CREATE body=hello => 201 body=
GET f?op=OPEN => 200 body=hello
PUT f?op=CREATE body=other => 403 FileAlreadyExistsException "already exists"
PUT f?op=CREATE&overwrite=false body=other => 403 FileAlreadyExistsException
GET f?op=OPEN => 200 body=hello
PUT f?op=CREATE&overwrite=true body=new => 201
GET f?op=OPEN => 200 body=new
PUT empty?op=CREATE => 201
GET empty?op=OPEN => 200 body=
PUT a/b/f?op=CREATE body=deep => 201
GET a/b?op=GETFILESTATUS => 200 type=DIRECTORY permission=755
PUT a?op=CREATE body=x => 403 FileAlreadyExistsException
PUT a?op=CREATE&overwrite=true body=x => 403 FileAlreadyExistsException
PUT f/under?op=CREATE body=x => 403 ParentNotDirectoryException
PUT f/far/under?op=CREATE body=x => 403 ParentNotDirectoryException
"""

CASES["create_with_settings"] = """
PUT f?op=CREATE&replication=2&blocksize=1048576&permission=600&buffersize=4096 body=x => 201
GET f?op=GETFILESTATUS => 200 replication=2 blockSize=1048576 permission=600
PUT f?op=CREATE&overwrite=true body=x => 201
GET f?op=GETFILESTATUS => 200 replication=3 blockSize=134217728 permission=644
PUT g?op=CREATE&replication=0 => 400 IllegalArgumentException
PUT g?op=CREATE&replication=many => 400 IllegalArgumentException
PUT g?op=CREATE&replication=600 => 403 IOException
PUT g?op=CREATE&blocksize=0 => 400 IllegalArgumentException
PUT g?op=CREATE&blocksize=512 => 403 IOException
PUT g?op=CREATE&permission=999 => 400 IllegalArgumentException
PUT g?op=CREATE&overwrite=perhaps => 400 IllegalArgumentException
GET g?op=GETFILESTATUS => 404 FileNotFoundException
"""

CASES["ways_to_send"] = """
PUT a?op=CREATE body=@0:200000 chunked => 201
POST a?op=APPEND body=@200000:300000 chunked => 200
GET a?op=OPEN => 200 body=@0:300000
PUT b?op=CREATE body=@0:200000 expect => 201
POST b?op=APPEND body=@200000:300000 expect chunked => 200
GET b?op=OPEN => 200 body=@0:300000
PUT c?op=CREATE body=twice eager => 201
GET c?op=OPEN => 200 body=twice
PUT d?op=CREATE chunked => 201
GET d?op=GETFILESTATUS => 200 length=0
"""

CASES["noredirect"] = """
PUT f?op=CREATE&noredirect=true => 200 Location=http://*/webhdfs/v1$/f?*op=CREATE*
GET f?op=GETFILESTATUS => 404 FileNotFoundException
PUT f?op=CREATE&noredirect=false body=hello => 201
POST f?op=APPEND&noredirect=true => 200 Location=http://*/webhdfs/v1$/f?*op=APPEND*
GET f?op=OPEN&noredirect=true&offset=1 => 200 Location=http://*/webhdfs/v1$/f?*offset=1*
GET missing?op=OPEN&noredirect=true => 404 FileNotFoundException
"""

CASES["append"] = """
PUT f?op=CREATE => 201
POST f?op=APPEND body=one => 200 body=
POST f?op=APPEND&buffersize=4096 body=two => 200
POST f?op=APPEND => 200
GET f?op=OPEN => 200 body=onetwo
POST missing?op=APPEND body=x => 404 FileNotFoundException
POST f/under?op=APPEND body=x => 404 FileNotFoundException
PUT d?op=MKDIRS => 200
POST d?op=APPEND body=x => 403 FileAlreadyExistsException
"""

CASES["open"] = """
PUT f?op=CREATE body=0123456789 => 201
GET f?op=OPEN&offset=3 => 200 body=3456789
GET f?op=OPEN&length=4 => 200 body=0123
GET f?op=OPEN&offset=3&length=4&buffersize=4096 => 200 body=3456
GET f?op=OPEN&offset=8&length=100 => 200 body=89
GET f?op=OPEN&length=0 => 200 body=
GET f?op=OPEN&offset=10 => 403 IOException
GET f?op=OPEN&offset=11 => 403 IOException
GET f?op=OPEN&offset=-1 => 400 IllegalArgumentException
GET f?op=OPEN&length=-1 => 400 IllegalArgumentException
GET f?op=OPEN&offset=three => 400 IllegalArgumentException
GET f?op=OPEN&offset=99999999999999999999 => 400 IllegalArgumentException
GET missing?op=OPEN => 404 FileNotFoundException
GET f/under?op=OPEN => 404 FileNotFoundException
GET ?op=OPEN => 404 FileNotFoundException
"""

CASES["blocks"] = """
PUT f?op=CREATE&blocksize=1048576&replication=2 body=@0:1500000 => 201
POST f?op=APPEND body=@1500000:2500000 => 200
GET f?op=OPEN => 200 body=@0:2500000
GET f?op=OPEN&offset=1048570&length=1048600 => 200 body=@1048570:2097170
GET f?op=OPEN&offset=2097152 => 200 body=@2097152:2500000
GET f?op=GETFILEBLOCKLOCATIONS => 200 BlockLocations.BlockLocation.offset=0,1048576,2097152
GET f?op=GETFILEBLOCKLOCATIONS => 200 length=1048576,1048576,402848 corrupt=false,false,false
GET f?op=GETFILEBLOCKLOCATIONS&length=1 => 200 hosts=*,* names=*:*,*:* topologyPaths=/*,/*
GET f?op=GETFILEBLOCKLOCATIONS&offset=1048576&length=1 => 200 offset=1048576
GET f?op=GETFILEBLOCKLOCATIONS&offset=1048575&length=2 => 200 offset=0,1048576
GET f?op=GETFILEBLOCKLOCATIONS&offset=9999999 => 200 offset=
GET f?op=GET_BLOCK_LOCATIONS => 200 LocatedBlocks.fileLength=2500000 isUnderConstruction=false
GET f?op=GET_BLOCK_LOCATIONS => 200 locatedBlocks.startOffset=0,1048576,2097152
GET f?op=GET_BLOCK_LOCATIONS => 200 locatedBlocks.block.numBytes=1048576,1048576,402848
GET f?op=GET_BLOCK_LOCATIONS => 200 lastLocatedBlock.startOffset=2097152 isLastBlockComplete=true
GET f?op=GET_BLOCK_LOCATIONS&offset=1048576&length=1 => 200 locatedBlocks.startOffset=1048576
PUT empty?op=CREATE => 201
GET empty?op=GETFILEBLOCKLOCATIONS => 200 offset=
GET empty?op=GET_BLOCK_LOCATIONS => 200 fileLength=0 startOffset=
GET missing?op=GETFILEBLOCKLOCATIONS => 404 FileNotFoundException
GET missing?op=GET_BLOCK_LOCATIONS => 404 FileNotFoundException
GET ?op=GETFILEBLOCKLOCATIONS => 404 FileNotFoundException
GET f?op=GETFILEBLOCKLOCATIONS&offset=-1 => 400 IllegalArgumentException
"""

# Over WebHDFS, HDFS ignores dfs.checksum.combine.mode, and Hadoop's client reads only this form.
CASES["checksum"] = """
PUT f?op=CREATE body=123456789 => 201
GET f?op=GETFILECHECKSUM => 200 FileChecksum.algorithm=MD5-of-0MD5-of-512CRC32C length=28
GET f?op=GETFILECHECKSUM => 200 bytes=0000020000000000000000002faa18fc1637e6b4bad7e0e91b200a4d*
PUT one?op=CREATE body=@0:2500000 => 201
PUT three?op=CREATE&blocksize=1048576 body=@0:2500000 => 201
GET one?op=GETFILECHECKSUM => 200 bytes=*0015e829cd606e1f8220a8d2c36b55871800000000
GET three?op=GETFILECHECKSUM => 200 algorithm=MD5-of-2048MD5-of-512CRC32C
GET three?op=GETFILECHECKSUM => 200 bytes=*080010e655eb25deb22c8ffa7d7eebf2f0a800000000
PUT empty?op=CREATE => 201
GET empty?op=GETFILECHECKSUM => 200 algorithm=MD5-of-0MD5-of-0CRC32
GET missing?op=GETFILECHECKSUM => 404 FileNotFoundException
GET ?op=GETFILECHECKSUM => 404 FileNotFoundException
"""

CASES["truncate"] = """
PUT f?op=CREATE&blocksize=1048576 body=@0:2500000 => 201
POST f?op=TRUNCATE&newlength=2500000 => 200 boolean=true
POST f?op=TRUNCATE&newlength=2500001 => 400 HadoopIllegalArgumentException
POST f?op=TRUNCATE&newlength=-1 => 400 IllegalArgumentException
POST f?op=TRUNCATE => 400 IllegalArgumentException
POST f?op=TRUNCATE&newlength=1048576 => 200 boolean=true
GET f?op=OPEN => 200 body=@0:1048576
POST f?op=TRUNCATE&newlength=0 => 200 boolean=true
POST f?op=APPEND body=0123456789 => 200
# Inside a block, HDFS answers false and finishes in the background.
POST f?op=TRUNCATE&newlength=4 => 200 boolean=*
GET f?op=GET_BLOCK_LOCATIONS eventually => 200 fileLength=4 isUnderConstruction=false
POST f?op=APPEND body=x => 200
GET f?op=OPEN => 200 body=0123x
POST missing?op=TRUNCATE&newlength=0 => 404 FileNotFoundException
POST ?op=TRUNCATE&newlength=0 => 404 FileNotFoundException
"""

CASES["mkdirs"] = """
PUT a/b?op=MKDIRS => 200 boolean=true
PUT a/b?op=MKDIRS&permission=700 => 200 boolean=true
GET a/b?op=GETFILESTATUS => 200 type=DIRECTORY permission=755
PUT c/d?op=MKDIRS&permission=700 => 200 boolean=true
GET c/d?op=GETFILESTATUS => 200 permission=700
GET c?op=GETFILESTATUS => 200 permission=700
PUT /?op=MKDIRS => 200 boolean=true
PUT f?op=CREATE => 201
PUT f?op=MKDIRS => 403 FileAlreadyExistsException
PUT f/under?op=MKDIRS => 403 ParentNotDirectoryException
PUT e?op=MKDIRS&permission=rwx => 400 IllegalArgumentException
"""

CASES["status"] = """
PUT d/f?op=CREATE body=hello => 201
GET d/f?op=GETFILESTATUS => 200 FileStatus.type=FILE length=5 pathSuffix=EMPTY childrenNum=0
GET d/f?op=GETFILESTATUS => 200 owner=tester group=supergroup permission=644 storagePolicy=0
GET d/f?op=GETFILESTATUS => 200 accessTime=1* modificationTime=1* fileId=*
GET d?op=GETFILESTATUS => 200 type=DIRECTORY length=0 childrenNum=1 replication=0 blockSize=0
GET d?op=GETFILESTATUS => 200 owner=tester accessTime=0 modificationTime=1*
GET /?op=GETFILESTATUS => 200 type=DIRECTORY pathSuffix=EMPTY
GET missing?op=GETFILESTATUS => 404 FileNotFoundException "does not exist"
GET d/f/under?op=GETFILESTATUS => 404 FileNotFoundException
"""

CASES["list"] = """
GET ?op=LISTSTATUS => 200 pathSuffix=
PUT b?op=CREATE body=hello => 201
PUT a/inner?op=MKDIRS => 200
PUT Z?op=CREATE => 201
PUT c?op=MKDIRS => 200
GET ?op=LISTSTATUS => 200 FileStatuses.FileStatus.pathSuffix=Z,a,b,c length=0,0,5,0
GET ?op=LISTSTATUS => 200 type=FILE,DIRECTORY,FILE,DIRECTORY childrenNum=0,1,0,0
GET b?op=LISTSTATUS => 200 pathSuffix=EMPTY length=5
GET missing?op=LISTSTATUS => 404 FileNotFoundException "does not exist"
GET b/under?op=LISTSTATUS => 403 AccessControlException
sherpa => 404 FileNotFoundException
GET ?op=LISTSTATUS_BATCH => 200 DirectoryListing.remainingEntries=0
GET ?op=LISTSTATUS_BATCH => 200 partialListing.FileStatuses.FileStatus.pathSuffix=Z,a,b,c
GET ?op=LISTSTATUS_BATCH&startafter=a => 200 pathSuffix=b,c
GET ?op=LISTSTATUS_BATCH&startafter=aa => 200 pathSuffix=b,c
GET ?op=LISTSTATUS_BATCH&startafter=c => 200 pathSuffix= remainingEntries=0
GET b?op=LISTSTATUS_BATCH => 200 pathSuffix=EMPTY remainingEntries=0
GET missing?op=LISTSTATUS_BATCH => 404 FileNotFoundException "does not exist"
# HDFS sorts by Java's signed bytes, which puts all else before ASCII.
PUT %C3%A9?op=MKDIRS => 200
GET ?op=LISTSTATUS => 200 pathSuffix=é,Z,a,b,c
sherpa => 200 pathSuffix=Z,a,b,c,é
"""

CASES["rename"] = """
PUT f?op=CREATE body=first => 201
PUT other?op=CREATE body=other => 201
PUT d/inner?op=MKDIRS => 200
PUT f?op=RENAME&destination=$/g => 200 boolean=true
GET f?op=GETFILESTATUS => 404 FileNotFoundException
PUT g?op=RENAME&destination=$/other => 200 boolean=false
PUT g?op=RENAME&destination=$/g => 200 boolean=true
PUT g?op=RENAME&destination=$ => 200 boolean=true
PUT g?op=RENAME&destination=$/missing/g => 200 boolean=false
PUT g?op=RENAME&destination=$/other/g => 403 ParentNotDirectoryException
PUT missing?op=RENAME&destination=$/h => 200 boolean=false
# Onto a directory means into it.
PUT g?op=RENAME&destination=$/d => 200 boolean=true
PUT d?op=RENAME&destination=$/d/inner/d => 200 boolean=false
PUT d?op=RENAME&destination=$/d => 200 boolean=false
PUT d?op=RENAME&destination=$/other => 200 boolean=false
PUT d?op=RENAME&destination=$/d2 => 200 boolean=true
GET d2/g?op=OPEN => 200 body=first
PUT e/d2?op=MKDIRS => 200
PUT d2?op=RENAME&destination=$/e => 200 boolean=false
PUT /?op=RENAME&destination=$/root => 200 boolean=false
PUT other?op=RENAME&destination=relative => 400 IllegalArgumentException
PUT other?op=RENAME => 400 IllegalArgumentException
GET ?op=LISTSTATUS => 200 pathSuffix=d2,e,other
"""

CASES["rename_over"] = """
PUT f?op=CREATE body=first => 201
PUT g?op=CREATE body=second => 201
PUT full/inner?op=MKDIRS => 200
PUT empty?op=MKDIRS => 200
PUT f?op=RENAME&destination=$/g&renameoptions=NONE => 403 FileAlreadyExistsException
PUT f?op=RENAME&destination=$/g&renameoptions=OVERWRITE => 200 body=
GET g?op=OPEN => 200 body=first
PUT g?op=RENAME&destination=$/g&renameoptions=OVERWRITE => 403 FileAlreadyExistsException
PUT g?op=RENAME&destination=$/empty&renameoptions=OVERWRITE => 403 IOException
PUT g?op=RENAME&destination=$/no/g&renameoptions=OVERWRITE => 404 FileNotFoundException
PUT f?op=RENAME&destination=$/h&renameoptions=OVERWRITE => 404 FileNotFoundException
PUT full?op=RENAME&destination=$/g&renameoptions=OVERWRITE => 403 IOException
PUT full?op=RENAME&destination=$/g/x&renameoptions=OVERWRITE => 403 ParentNotDirectoryException
PUT full?op=RENAME&destination=$/full/inner&renameoptions=OVERWRITE => 403 IOException
PUT empty?op=RENAME&destination=$/full&renameoptions=OVERWRITE => 403 IOException
PUT full?op=RENAME&destination=$/empty&renameoptions=OVERWRITE => 200
PUT g?op=RENAME&destination=$/h&renameoptions=SIDEWAYS => 400 IllegalArgumentException
PUT g?op=RENAME&destination=$/h&renameoptions=overwrite => 200
GET ?op=LISTSTATUS => 200 pathSuffix=empty,h childrenNum=1,0
"""

CASES["delete"] = """
PUT d/e/f?op=CREATE body=x => 201
PUT f?op=CREATE body=x => 201
PUT empty?op=MKDIRS => 200
DELETE f/under?op=DELETE => 403 AccessControlException
sherpa => 200 boolean=false
DELETE f?op=DELETE => 200 boolean=true
DELETE f?op=DELETE => 200 boolean=false
DELETE empty?op=DELETE => 200 boolean=true
DELETE d?op=DELETE => 403 PathIsNotEmptyDirectoryException
DELETE d?op=DELETE&recursive=false => 403 PathIsNotEmptyDirectoryException
DELETE d?op=DELETE&recursive=yes => 400 IllegalArgumentException
DELETE /?op=DELETE => 403 PathIsNotEmptyDirectoryException
DELETE /?op=DELETE&recursive=true => 200 boolean=false
DELETE d?op=DELETE&recursive=true => 200 boolean=true
GET ?op=LISTSTATUS => 200 pathSuffix=
"""

CASES["summary"] = """
PUT d/f?op=CREATE&replication=2 body=0123456789 => 201
PUT g?op=CREATE&replication=1 body=hello => 201
GET ?op=GETCONTENTSUMMARY => 200 ContentSummary.length=15 directoryCount=2 fileCount=2
GET ?op=GETCONTENTSUMMARY => 200 spaceConsumed=25 quota=-1 spaceQuota=-1
GET g?op=GETCONTENTSUMMARY => 200 length=5 directoryCount=0 fileCount=1 spaceConsumed=5 quota=-1
GET ?op=GETQUOTAUSAGE => 200 QuotaUsage.fileAndDirectoryCount=4 spaceConsumed=25
GET ?op=GETQUOTAUSAGE => 200 quota=-1 spaceQuota=-1
GET g?op=GETQUOTAUSAGE => 200 fileAndDirectoryCount=1 spaceConsumed=5
GET missing?op=GETCONTENTSUMMARY => 404 FileNotFoundException "does not exist"
GET missing?op=GETQUOTAUSAGE => 404 FileNotFoundException
"""

CASES["name_quota"] = """
PUT outside?op=CREATE => 201
PUT q?op=MKDIRS => 200
# The directory counts as one of its own names.
PUT q?op=SETQUOTA&namespacequota=3 => 200 body=
PUT q/d/f?op=CREATE body=x => 201
GET q?op=GETQUOTAUSAGE => 200 quota=3 fileAndDirectoryCount=3 spaceQuota=-1
PUT q/g?op=CREATE => 403 NSQuotaExceededException
PUT q/d/e?op=MKDIRS => 403 NSQuotaExceededException
PUT outside?op=RENAME&destination=$/q/g => 403 NSQuotaExceededException
PUT q/d/f?op=RENAME&destination=$/q/f => 200 boolean=true
PUT q/f?op=CREATE&overwrite=true body=y => 201
PUT q?op=SETQUOTA&namespacequota=1 => 200
PUT q?op=SETQUOTA&namespacequota=-1 => 200
PUT q/g?op=CREATE => 201
PUT q?op=SETQUOTA&namespacequota=0 => 200
PUT q?op=SETQUOTA&namespacequota=-2 => 400 IllegalArgumentException
PUT q?op=SETQUOTA&namespacequota=few => 400 IllegalArgumentException
PUT outside?op=SETQUOTA&namespacequota=3 => 403 PathIsNotDirectoryException
PUT missing?op=SETQUOTA&namespacequota=3 => 404 FileNotFoundException
"""

CASES["space_quota"] = """
PUT outside?op=CREATE&replication=1 body=@0:1000000 => 201
PUT q?op=MKDIRS => 200
PUT q?op=SETQUOTA&namespacequota=10 => 200
PUT q?op=SETQUOTA&storagespacequota=1500000 => 200
PUT q/f?op=CREATE&blocksize=1048576&replication=1 body=@0:1000000 => 201
GET q?op=GETCONTENTSUMMARY => 200 quota=10 spaceQuota=1500000 spaceConsumed=1000000
PUT q/f?op=SETREPLICATION&replication=2 => 403 DSQuotaExceededException
PUT outside?op=RENAME&destination=$/q/g => 403 DSQuotaExceededException
# A block counts at its full size while it is being written.
PUT q/g?op=CREATE&blocksize=1048576&replication=1 body=x => 403 DSQuotaExceededException
sherpa => 201
DELETE q/g?op=DELETE => 200
PUT q?op=SETQUOTA&storagespacequota=-1 => 200
PUT q/f?op=SETREPLICATION&replication=2 => 200 boolean=true
GET q?op=GETQUOTAUSAGE => 200 quota=10 spaceQuota=-1 spaceConsumed=2000000
"""

CASES["attributes"] = """
PUT f?op=CREATE body=x => 201
PUT f?op=SETREPLICATION&replication=1 => 200 boolean=true
PUT f?op=SETPERMISSION&permission=640 => 200 body=
PUT f?op=SETOWNER&owner=ann&group=staff => 200 body=
PUT f?op=SETTIMES&modificationtime=1000&accesstime=2000 => 200 body=
GET f?op=GETFILESTATUS => 200 replication=1 permission=640 owner=ann group=staff
PUT f?op=SETOWNER&group=wheel => 200
PUT f?op=SETTIMES&accesstime=3000&modificationtime=-1 => 200
PUT f?op=SETPERMISSION => 200
GET f?op=GETFILESTATUS => 200 owner=ann group=wheel modificationTime=1000 accessTime=3000
GET f?op=GETFILESTATUS => 200 permission=755
PUT ?op=SETPERMISSION&permission=1777 => 200
PUT ?op=SETTIMES&modificationtime=1000 => 200
GET ?op=GETFILESTATUS => 200 permission=1777 modificationTime=1000
PUT ?op=SETREPLICATION&replication=2 => 200 boolean=false
PUT missing?op=SETREPLICATION&replication=2 => 200 boolean=false
PUT f?op=SETREPLICATION&replication=0 => 400 IllegalArgumentException
PUT f?op=SETREPLICATION&replication=600 => 403 IOException
PUT f?op=SETPERMISSION&permission=2000 => 400 IllegalArgumentException
PUT f?op=SETOWNER => 400 IllegalArgumentException
PUT f?op=SETTIMES&modificationtime=-2 => 400 IllegalArgumentException
PUT missing?op=SETPERMISSION&permission=600 => 404 FileNotFoundException
PUT missing?op=SETOWNER&owner=ann => 404 FileNotFoundException
PUT missing?op=SETTIMES&modificationtime=1 => 404 FileNotFoundException
"""

CASES["about_the_server"] = """
GET /?op=GETHOMEDIRECTORY => 200 Path=/user/tester
GET missing?op=GETTRASHROOT => 200 Path=/user/tester/.Trash
GET /?op=GETSERVERDEFAULTS => 200 FsServerDefaults.blockSize=134217728 replication=3
GET /?op=GETSERVERDEFAULTS => 200 checksumType=2 trashInterval=0 encryptDataTransfer=false
GET /?op=GETSERVERDEFAULTS => 200 bytesPerChecksum=* writePacketSize=* fileBufferSize=*
GET /?op=GETSTATUS => 200 FsStatus.capacity=* used=* remaining=*
"""

CASES["parameters"] = """
PUT f?op=create&overwrite=True body=hello => 201
PUT f?op=Create&overwrite=TRUE body=again => 201
GET f?op=open&unknown=1&flag => 200 body=again
GET f?op=OPEN&offset=&length= => 200 body=again
GET f?op=OPEN&offset=1&offset=2 => 200 body=gain
GET f?op=FLY => 400 IllegalArgumentException
GET f?nothing=1 => 400 UnsupportedOperationException
GET f?op=DELETE => 400 IllegalArgumentException
GET d?op=MKDIRS => 400 IllegalArgumentException
POST f?op=CREATE => 400 IllegalArgumentException
PUT f?op=OPEN => 400 IllegalArgumentException
DELETE f?op=GETFILESTATUS => 400 IllegalArgumentException
PATCH f?op=OPEN => 500 NotAllowedException
sherpa => 405
DELETE f?op=delete&recursive=True => 200 boolean=true
"""

CASES["odd_names"] = """
PUT a%20b?op=CREATE body=space => 201
PUT c%2Bd?op=CREATE body=plus => 201
PUT e%25f?op=CREATE body=percent => 201
PUT g%3Bh?op=CREATE body=semicolon => 201
PUT i=j&k?op=CREATE body=query => 201
PUT l%23m%3Fn?op=CREATE body=marks => 201
PUT o%2541?op=CREATE body=once => 201
PUT p%C3%A9%F0%9F%8F%94/f?op=CREATE body=encoded => 201
GET ?op=LISTSTATUS => 200 "pathSuffix=a b,c+d,e%f,g;h,i=j&k,l#m?n,o%41,pé🏔"
GET a%20b?op=OPEN => 200 body=space
GET c%2Bd?op=OPEN => 200 body=plus
GET e%25f?op=OPEN => 200 body=percent
GET g%3Bh?op=OPEN => 200 body=semicolon
GET i%3Dj%26k?op=OPEN => 200 body=query
GET l%23m%3Fn?op=OPEN => 200 body=marks
GET o%2541?op=OPEN => 200 body=once
GET pé🏔/f?op=OPEN => 200 body=encoded
PUT raw/t日本?op=CREATE body=raw => 201
PUT raw/p+q?op=CREATE body=plus => 201
PUT raw/r;s?op=CREATE body=semicolon => 201
GET raw?op=LISTSTATUS => 200 pathSuffix=p+q,r;s,t日本
PUT to?op=MKDIRS => 200
PUT a%20b?op=RENAME&destination=$/to/a+b%2B%26%25%C3%A9 => 200 boolean=true
GET to?op=LISTSTATUS => 200 "pathSuffix=a b+&%é"
"""

CASES["odd_paths"] = """
PUT d/f?op=CREATE body=hello => 201
GET d/?op=LISTSTATUS => 200 pathSuffix=f
GET d/f/?op=GETFILESTATUS => 200 length=5
GET d//f?op=GETFILESTATUS => 200 length=5
GET d%2Ff?op=GETFILESTATUS => 200 length=5
GET d/./f?op=GETFILESTATUS => 404 FileNotFoundException
GET d/../d/f?op=GETFILESTATUS => 404 FileNotFoundException
GET d/%2E%2E/d/f?op=GETFILESTATUS => 404 FileNotFoundException
PUT e/?op=MKDIRS => 200 boolean=true
PUT e//g?op=MKDIRS => 400 InvalidPathException
sherpa => 200 boolean=true
PUT e/../h?op=MKDIRS => 400 InvalidPathException
PUT a:b?op=MKDIRS => 400 InvalidPathException
PUT a%3Ab?op=CREATE => 400 InvalidPathException
GET a:b?op=GETFILESTATUS => 404 FileNotFoundException
PUT d/f?op=RENAME&destination=$/e/ => 200 boolean=true
PUT e/f?op=RENAME&destination=$/e/a:b => 400 InvalidPathException
PUT e/f?op=RENAME&destination=$/e/../d/g => 200 boolean=true
GET d?op=LISTSTATUS => 200 pathSuffix=g
PUT bad%zz?op=MKDIRS => 400
PUT bad%00?op=MKDIRS => 400
GET ?op=LISTSTATUS => 200 pathSuffix=d,e
"""
