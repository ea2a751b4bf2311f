"""Real programs that tests and benchmarks run beside Frazil, on loopback."""

import os

# Without these, the peers look for other hosts or listen for them.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", SPARK_LOCAL_IP="127.0.0.1", MINIO_UPDATE="off")
