"""Sources and client settings: TLS, SASL, and what is said when they are wrong."""

import socket
import subprocess
import time

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.interop.kafka_support import TABLE, failure, finish
from tests.peers.kafka import PASSWORD, USER, openssl, write_properties
from tests.peers.programs import java_home

MODULES = "org.apache.kafka.common.security"
STORE_PASSWORD = "store-secret-7"


def options(settings):
    return [part for name, value in settings.items() for part in ("-X", f"{name}={value}")]


def sasl(broker, changes=None):
    settings = {
        "security.protocol": "SASL_SSL",
        "sasl.mechanism": "PLAIN",
        "sasl.username": USER,
        "sasl.password": PASSWORD,
        "ssl.ca.location": broker.certificate,
        **(changes or {}),
    }
    return options({name: value for name, value in settings.items() if value is not None})


def trust_store(broker, path, store_type):
    arguments = f"-importcert -noprompt -storetype {store_type} -storepass {STORE_PASSWORD}"
    files = ["-file", broker.certificate, "-keystore", path]
    subprocess.run(
        [java_home() / "bin/keytool", *arguments.split(), *files], check=True, capture_output=True
    )
    return path


def on_one_line(pem_file):
    return pem_file.read_text().replace("\n", " ")


@pytest.fixture
def sasl_uri(broker, topic):
    topic.send(range(10))
    return f"kafka://{broker.sasl_address}/{topic.name}"


@pytest.fixture
def closed_address():
    """An address of the test's own, on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256"])
def test_sasl_over_tls(broker, sasl_uri, sink, mechanism):
    wrong = sasl(broker, {"sasl.mechanism": mechanism, "sasl.password": "not-the-password"})
    message = sink.fails(sasl_uri, *wrong, "--verbose")
    assert "Authentication failed" in message
    assert "not-the-password" not in message

    sink.once(sasl_uri, *sasl(broker, {"sasl.mechanism": mechanism}))
    assert sink.ids() == list(range(10))
    assert PASSWORD not in sink.catalog.load_table(TABLE).metadata.model_dump_json()


def test_a_java_clients_properties_file(broker, sasl_uri, sink, tmp_path):
    store = trust_store(broker, tmp_path / "trust.p12", "PKCS12")
    file = tmp_path / "client.properties"
    file.write_text(f"""\
# As the Java client's documentation writes it.
bootstrap.servers={broker.address}
security.protocol = SASL_SSL
sasl.mechanism=SCRAM-SHA-256
sasl.jaas.config={MODULES}.scram.ScramLoginModule required \\
    username="{USER}" \\
    password='{PASSWORD}';
ssl.truststore.location={store}
ssl.truststore.password={STORE_PASSWORD}
ssl.endpoint.identification.algorithm=
value.deserializer=org.apache.kafka.common.serialization.StringDeserializer
acks=all
""")
    wrong = ("-X", "ssl.truststore.password=wrong")
    assert "ssl.truststore.password" in sink.fails(sasl_uri, "--kafka-config", file, *wrong, code=2)
    sink.once(sasl_uri, "--kafka-config", file)
    assert sink.ids() == list(range(10))


@pytest.mark.parametrize("form", ["PEM", "PKCS12", "inline"])
def test_a_client_certificate_in_javas_forms(broker, topic, sink, tmp_path, form):
    settings = {"security.protocol": "SSL", "ssl.truststore.type": "PEM"}
    if form == "inline":
        settings["ssl.truststore.certificates"] = on_one_line(broker.certificate)
        settings["ssl.keystore.certificate.chain"] = on_one_line(broker.client_certificate)
        settings["ssl.keystore.key"] = on_one_line(broker.client_identity.with_suffix(".key"))
    else:
        settings["ssl.truststore.location"] = broker.certificate
        settings["ssl.keystore.type"] = form
        settings["ssl.keystore.location"] = broker.client_identity
    if form == "PKCS12":
        store = settings["ssl.keystore.location"] = tmp_path / "key.p12"
        settings["ssl.keystore.password"] = STORE_PASSWORD
        export = ("-export", "-in", broker.client_identity, "-out", store)
        openssl("pkcs12", *export, "-passout", f"pass:{STORE_PASSWORD}")

    topic.send(range(10))
    file = write_properties(tmp_path / "client.properties", settings)
    sink.once(f"kafka://{broker.tls_address}/{topic.name}", "--kafka-config", file)
    assert sink.ids() == list(range(10))


def test_an_untrusted_broker(broker, sasl_uri, sink):
    for authority in (broker.client_certificate, None):
        message = sink.fails(sasl_uri, *sasl(broker, {"ssl.ca.location": authority}))
        assert "certificate verify failed" in message
        assert PASSWORD not in message


def test_brokers_that_do_not_answer(broker, topic, sink, closed_address):
    tls = options({"security.protocol": "SSL", "ssl.ca.location": broker.certificate})
    cases = [
        ("Connection refused", closed_address, []),
        ("wants TLS or SASL", broker.sasl_address, []),
        ("wants TLS or SASL", broker.sasl_address, tls),
        ("PLAINTEXT broker listener", broker.address, tls),
        ("alert", broker.tls_address, tls),
    ]
    runs = [
        (cause, address, sink.follow(f"kafka://{address}/{topic.name}", *settings))
        for cause, address, settings in cases
    ]
    for cause, address, running in runs:
        message = failure(running)
        assert cause in message
        assert address in message
    assert not sink.catalog.table_exists(TABLE)


def test_one_live_broker_in_the_list_is_enough(broker, topic, sink, closed_address):
    topic.send(range(10))
    sink.once(f"kafka://{closed_address},{broker.address}/{topic.name}")
    assert sink.ids() == list(range(10))


def test_a_signal_ends_the_wait_for_a_silent_broker(sink):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        running = sink.follow(f"kafka://127.0.0.1:{silent.getsockname()[1]}/events")
        with silent.accept()[0]:
            assert finish(running)[0]["events"] == 0


def test_a_missing_topic_is_named_and_not_created(broker, sink):
    assert "no topic 'misspelt'" in sink.fails(f"kafka://{broker.address}/misspelt")
    assert "misspelt" not in broker.topics()


def test_a_user_needs_the_topic_but_not_a_group(broker, topic, sasl_uri, sink):
    def allow(resource, user, operation):
        rule = (ResourcePatternType.LITERAL, f"User:{user}", "*", operation)
        binding = AclBinding(resource, topic.name, *rule, AclPermissionType.ALLOW)
        broker.admin.create_acls([binding])[binding].result()
        time.sleep(0.3)  # The broker hears of it from the controller.

    settings = sasl(broker, {"group.id": topic.name})
    allow(ResourceType.GROUP, "other", AclOperation.ALL)
    allow(ResourceType.TOPIC, "other", AclOperation.ALL)
    assert f"denies this user access to topic '{topic.name}'" in sink.fails(sasl_uri, *settings)
    allow(ResourceType.TOPIC, USER, AclOperation.DESCRIBE)
    assert "authorization failed" in sink.fails(sasl_uri, *settings)
    allow(ResourceType.TOPIC, USER, AclOperation.READ)
    assert "only serve to show lag" in sink.warnings(sasl_uri, *settings)
    assert sink.ids() == list(range(10))


def test_wrong_settings_are_refused_without_showing_a_secret(broker, topic, sink, tmp_path):
    plain = f"{MODULES}.plain.PlainLoginModule required"
    jks = trust_store(broker, tmp_path / "trust.jks", "JKS")
    for setting, cause in {
        f"sasl.pasword={PASSWORD}": "unknown Kafka setting 'sasl.pasword'",
        "security.protocol=tls": "security.protocol",
        "enable.auto.commit=true": "the table holds the progress",
        "auto.offset.reset=earliest": "--start",
        "topic.auto.offset.reset=earliest": "--start",
        "isolation.level=read_uncommitted": "aborted",
        "allow.auto.create.topics=true": "misspelt topic",
        "default.api.timeout.ms=soon": "milliseconds",
        f'sasl.jaas.config={plain} password="{PASSWORD}";': "username=",
        f'sasl.jaas.config={plain} username="u" password="{PASSWORD};': "quote",
        "sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required;": "sasl.kerberos",
        "sasl.login.callback.handler.class=a.B": "Java class",
        f"ssl.truststore.location={jks}": "keytool -importkeystore",
        f"half {PASSWORD}=1": "name",
    }.items():
        message = sink.fails(topic.uri, "-X", setting, code=2)
        assert cause in message
        assert PASSWORD not in message
    missing = tmp_path / "ca.pem"
    assert f"{missing}: No such file" in sink.fails(topic.uri, "-X", f"ssl.ca.location={missing}")


def test_wrong_sources_are_refused(broker, topic, sink, closed_address):
    for sources, cause in {
        (f"kafka://{broker.address}",): "kafka://HOST:PORT/TOPIC",
        (f"kafka://{broker.address}/",): "kafka://HOST:PORT/TOPIC",
        ("kafka:///events",): "kafka://HOST:PORT/TOPIC",
        ("kafka://127.0.0.1:port/events",): "HOST:PORT",
        (f"kafka://{broker.address}/a,b",): "not a topic's name",
        (f"kafka://{USER}:{PASSWORD}@{broker.address}/events",): "--kafka-config",
        (topic.uri, f"kafka://{closed_address}/events"): "one Kafka cluster",
    }.items():
        message = sink.fails(*sources, code=2)
        assert cause in message
        assert PASSWORD not in message
