"""A project with a standing rule, and with a topic and a lesson that the summary has no room for."""

RULE = "Always run the tests with `make zebra`."
TOPIC = "Invoice totals round half-cents down, to match the ledger."
PROMPT = "A customer says the invoice total is off by a cent."
ERROR = "cannot open the walrus socket"
LESSON = f"When the build fails with `{ERROR}`, start the okapi daemon."


def fill(nightcap):
    nightcap.configure(summary={"max_tokens": 600})
    nightcap("pin", nightcap.json("remember", RULE)["id"])
    topics = {
        "Invoices": [TOPIC, "Invoice numbers are never reused.", "Credit notes copy the original's tax rate."],
        "Build daemon": [LESSON, "The daemon logs to build/daemon.log.", "The daemon stops after an idle hour."],
    }
    topics |= {f"Service {n}": [f"Worker w{n}x{k} of svc{n} drains queue q{k}." for k in range(2)] for n in range(20)}
    with nightcap.memory_file().open("a") as file:
        for name, lines in topics.items():
            file.write(f"\n## {name}\n" + "".join(f"- {line}\n" for line in lines))
    nightcap("run")
    assert [text in nightcap.context() for text in (RULE, TOPIC, LESSON)] == [True, False, False]
