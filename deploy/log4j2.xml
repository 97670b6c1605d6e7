<?xml version="1.0" encoding="UTF-8"?>
<!--
  The logs of `torchserve-node start`, which a stock `torchserve` takes as its log-config too.

  It keeps TorchServe's five files and their formats. What differs is the cost of a request: the
  frontend's own chatter about each job and batch is dropped, metrics go to their own files alone,
  and the access and metric lines of every request are written by another thread, many at a time.
-->
<Configuration>
  <Properties>
    <Property name="logs">${env:LOG_LOCATION:-logs}</Property>
    <Property name="metrics">${env:METRICS_LOCATION:-logs}</Property>
    <Property name="brief">%d{ISO8601} - %m%n</Property>
    <Property name="full">%d{ISO8601} [%-5p] %t %c - %m%n</Property>
    <Property name="rolled">%d{dd-MMM}.log.gz</Property>
  </Properties>

  <Appenders>
    <Console name="console"><PatternLayout pattern="${full}"/></Console>
    <RollingFile name="ts_log" fileName="${logs}/ts_log.log" filePattern="${logs}/ts_log.${rolled}">
      <PatternLayout pattern="${full}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="100 MB"/></Policies>
      <DefaultRolloverStrategy max="5"/>
    </RollingFile>
    <RollingFile name="model_log" fileName="${logs}/model_log.log" filePattern="${logs}/model_log.${rolled}">
      <PatternLayout pattern="${full}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="100 MB"/></Policies>
      <DefaultRolloverStrategy max="5"/>
    </RollingFile>
    <RollingFile name="access_log" fileName="${logs}/access_log.log" filePattern="${logs}/access_log.${rolled}">
      <PatternLayout pattern="${brief}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="100 MB"/></Policies>
      <DefaultRolloverStrategy max="5"/>
    </RollingFile>
    <RollingFile name="ts_metrics" fileName="${metrics}/ts_metrics.log" filePattern="${metrics}/ts_metrics.${rolled}" immediateFlush="false">
      <PatternLayout pattern="${brief}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="100 MB"/></Policies>
      <DefaultRolloverStrategy max="5"/>
    </RollingFile>
    <RollingFile name="model_metrics" fileName="${metrics}/model_metrics.log" filePattern="${metrics}/model_metrics.${rolled}">
      <PatternLayout pattern="${brief}"/>
      <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="100 MB"/></Policies>
      <DefaultRolloverStrategy max="5"/>
    </RollingFile>
  </Appenders>

  <Loggers>
    <Root level="info"><AppenderRef ref="console"/><AppenderRef ref="ts_log"/></Root>
    <Logger name="MODEL_LOG" level="all"><AppenderRef ref="model_log"/></Logger>
    <Logger name="MODEL_METRICS" level="all" additivity="false"><AppenderRef ref="model_metrics"/></Logger>
    <!-- Log4j flushes only the file that a run of async lines ends in, so no other may be buffered.
         An access line is always followed by a metric. -->
    <AsyncLogger name="ACCESS_LOG" level="info" additivity="false"><AppenderRef ref="access_log"/><AppenderRef ref="console"/></AsyncLogger>
    <AsyncLogger name="TS_METRICS" level="all" additivity="false"><AppenderRef ref="ts_metrics"/></AsyncLogger>

    <Logger name="io.netty" level="error"/>
    <Logger name="org.apache" level="off"/>
    <Logger name="org.pytorch.serve" level="debug"/>
    <Logger name="org.pytorch.serve.job" level="info"/>
    <Logger name="org.pytorch.serve.wlm.BatchAggregator" level="warn"/>
    <!-- These two also tell of workers starting and dying, at the same levels. -->
    <Logger name="org.pytorch.serve.wlm.WorkerThread" level="debug">
      <RegexFilter regex="(Flushing req.cmd|Looping backend response|Backend response time).*" onMatch="DENY" onMismatch="NEUTRAL"/>
    </Logger>
    <Logger name="org.pytorch.serve.wlm.WorkerLifeCycle" level="debug">
      <RegexFilter regex="result=.*" onMatch="DENY" onMismatch="NEUTRAL"/>
    </Logger>
  </Loggers>
</Configuration>
