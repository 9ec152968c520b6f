"""A result as JUnit XML: a case for each gate, and one for the run with its warnings."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from judge_harness.findings import Findings
from judge_harness.reports.assemble import gate_detail, gate_subject
from judge_harness.reports.page import Page, one_line


def render(result: Findings, page: Page) -> bytes:
    suites = Element("testsuites")
    suite = SubElement(suites, "testsuite", name=f"judge-harness {result.kind}")
    for gate in sorted(result.gates, key=lambda gate: gate.outcome):  # "fail" sorts first.
        case = SubElement(
            suite,
            "testcase",
            classname=one_line(gate_subject(gate)),
            name=one_line(gate.rule),
        )
        if gate.outcome != "pass":  # A skip would show as green, and inconclusive is not a pass.
            SubElement(
                case, "failure", type=gate.outcome, message=f"{gate.outcome}: {gate_detail(gate)}"
            )
    run = SubElement(suite, "testcase", classname=result.kind, name="the run is complete")
    if result.problems:
        SubElement(run, "error", message=one_line(" ".join(result.problems)))
    lines = [*(f"{each.label}: {each.text}" for each in page.alerts), *page.findings]
    SubElement(run, "system-out").text = "\n".join(map(one_line, lines))
    for count, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        suite.set(count, str(len(list(suite.iter(tag)))))
    indent(suites)
    return bytes(tostring(suites, encoding="utf-8", xml_declaration=True))
