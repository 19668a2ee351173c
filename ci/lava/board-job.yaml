# A LAVA job for an arm64 board that U-Boot starts over TFTP. Fill it in with envsubst; see
# docs/lava.md.
job_name: pmucheck on ${DEVICE_TYPE}
device_type: "${DEVICE_TYPE}"
visibility: public
priority: medium
timeouts:
  job:
    minutes: 30
  action:
    minutes: 10

actions:
  - deploy:
      to: tftp
      kernel:
        url: "${KERNEL_URL}"
        type: image
      dtb:
        url: "${DTB_URL}"
      ramdisk:
        url: "${RAMDISK_URL}"
        compression: gz
        format: cpio.newc
        overlays:
          pmucheck:
            url: "${BUNDLE_URL}"
            compression: gz
            format: tar
            path: /opt

  - boot:
      method: u-boot
      commands: ramdisk
      prompts: ["${PROMPT}"]

  - test:
      timeout:
        minutes: 10
      definitions:
        - name: pmucheck
          from: git
          repository: "${REPOSITORY_URL}"
          history: false
          path: ci/lava/pmucheck.yaml
          parameters:
            OPTIONS: "${OPTIONS}"
