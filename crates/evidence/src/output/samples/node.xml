<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="sums" time="0.010735" disabled="0" errors="0" tests="4" failures="1" skipped="1" hostname="sample">
		<testcase name="adds" time="0.002317" classname="test"/>
		<testcase name="also" time="0.000366" classname="test"/>
		<testcase name="breaks" time="0.000626" classname="test" failure="no">
			<failure type="testCodeFailure" message="no">
[Error [ERR_TEST_FAILURE]: no] {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: Error: no
}
			</failure>
		</testcase>
		<testcase name="later" time="0.004501" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 4 -->
	<!-- suites 1 -->
	<!-- pass 2 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 431.419042 -->
</testsuites>
