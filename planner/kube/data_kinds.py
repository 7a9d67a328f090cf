"""Other projects' kinds whose controller destroys data when an object is deleted.

Most resources of this sort own PersistentVolumeClaims, and planner sees that in the cluster. These are listed because
their data is elsewhere, or because their controller deletes claims that it does not own.
"""

DESTROYS_DATA = {
    # Storage.
    "ceph.rook.io": (
        "CephBlockPool CephBlockPoolRadosNamespace CephCluster CephFilesystem CephFilesystemSubVolumeGroup "
        "CephObjectStore CephObjectZone"
    ),
    "core.libopenstorage.org": "StorageCluster",
    "cstor.openebs.io": "CStorPoolCluster",
    "local.openebs.io": "LVMVolume",
    "longhorn.io": "BackingImage Backup BackupVolume Replica Snapshot Volume",
    "lvm.topolvm.io": "LVMCluster",
    "ocs.openshift.io": "StorageCluster",
    "openebs.io": "DiskPool",
    "piraeus.io": "LinstorCluster",
    "replication.storage.dell.com": "DellCSIReplicationGroup",
    "scale.spectrum.ibm.com": "Cluster Filesystem LocalDisk",
    "topolvm.io": "LogicalVolume",
    "zfs.openebs.io": "ZFSSnapshot ZFSVolume",
    # Buckets.
    "minio.min.io": "Tenant",
    "noobaa.io": "NooBaa",
    "objectbucket.io": "ObjectBucket ObjectBucketClaim",
    "objectstorage.k8s.io": "Bucket BucketClaim",
    # Databases and queues.
    "acid.zalan.do": "postgresql",
    "cassandra.datastax.com": "CassandraDatacenter",
    "clickhouse.altinity.com": "ClickHouseInstallation",
    "elasticsearch.k8s.elastic.co": "Elasticsearch",
    "k8s.mariadb.com": "Database MariaDB",
    "k8ssandra.io": "K8ssandraCluster",
    "kafka.strimzi.io": "Kafka KafkaNodePool KafkaTopic",
    "mysql.oracle.com": "InnoDBCluster",
    "pgv2.percona.com": "PerconaPGCluster",
    "postgres-operator.crunchydata.com": "PostgresCluster",
    "postgresql.cnpg.io": "Cluster Database",
    "psmdb.percona.com": "PerconaServerMongoDB",
    "pxc.percona.com": "PerconaXtraDBCluster",
    "rabbitmq.com": "Queue RabbitmqCluster Vhost",
    # Machines.
    "cdi.kubevirt.io": "DataVolume",
    "cluster.x-k8s.io": "Cluster",
    "kubevirt.io": "VirtualMachine",
}
