<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest" errors="0" failures="1" skipped="1" tests="4" time="0.147" timestamp="2026-12-26T23:41:17.903466" hostname="sample"><testcase classname="test_m.T" name="test_adds" time="0.002" /><testcase classname="test_m.T" name="test_also" time="0.005" /><testcase classname="test_m.T" name="test_breaks" time="0.002"><failure message="AssertionError: 1 != 2">self = &lt;test_m.T testMethod=test_breaks&gt;

&gt;   def test_breaks(self): self.assertEqual(1, 2)
E   AssertionError: 1 != 2

test_m.py:6: AssertionError</failure></testcase><testcase classname="test_m.T" name="test_later" time="0.002"><skipped type="pytest.skip" message="later">/tmp/sample/py/test_m.py:7: later</skipped></testcase></testsuite></testsuites>