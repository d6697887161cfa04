-- In the manner of WordPress: no foreign keys, zero dates, prefix indexes and a prefix on each name.
CREATE TABLE wp_authors (
  ID bigint(20) unsigned NOT NULL auto_increment,
  author_login varchar(60) NOT NULL default '',
  author_email varchar(100) NOT NULL default '',
  registered datetime NOT NULL default '0000-00-00 00:00:00',
  PRIMARY KEY (ID)
);
CREATE TABLE wp_pages (
  ID bigint(20) unsigned NOT NULL auto_increment,
  author_id bigint(20) unsigned NOT NULL default '0',
  page_date datetime NOT NULL default '0000-00-00 00:00:00',
  page_content longtext NOT NULL,
  page_status varchar(20) NOT NULL default 'publish',
  guid varchar(255) NOT NULL default '',
  hits int(10) unsigned zerofill NOT NULL default 0,
  PRIMARY KEY (ID),
  KEY status_date (page_status, page_date, ID)
);
CREATE TABLE wp_pagemeta (
  meta_id bigint(20) unsigned NOT NULL auto_increment,
  page_id bigint(20) unsigned NOT NULL default '0',
  meta_key varchar(255) default NULL,
  meta_value longtext,
  PRIMARY KEY (meta_id),
  KEY meta_key (meta_key(191))
);
CREATE TABLE wp_links (
  object_id bigint(20) unsigned NOT NULL default 0,
  page_id bigint(20) unsigned NOT NULL default 0,
  PRIMARY KEY (object_id, page_id)
);
CREATE TABLE wp_settings (
  setting_id bigint(20) unsigned NOT NULL auto_increment,
  setting_name varchar(191) NOT NULL default '',
  autoload varchar(20) NOT NULL default 'yes',
  PRIMARY KEY (setting_id),
  UNIQUE KEY setting_name (setting_name)
) ENGINE = MyISAM DEFAULT CHARSET = latin1;
INSERT INTO wp_settings (setting_name) VALUES ('siteurl');
